"""Prices, risk and returns."""

import numpy as np

from common import Array
from programs.program import program, xp


@program(1, 5e6, lambda d: (d.prices(d.per(11), 11),))
def max_drawdown(prices: Array) -> Array:
    peaks = np.maximum.accumulate(prices, axis=0)
    return (1 - prices / peaks).max(axis=0)


@program(1, 2e6, lambda d: (d.prices(d.per(17), 17), 20))
def rolling_volatility(prices: Array, window: int) -> Array:
    returns = xp.diff(xp.log(prices), axis=0)
    sums, squares = xp.cumsum(returns, axis=0), xp.cumsum(returns**2, axis=0)
    mean = (sums[window:] - sums[:-window]) / window
    return xp.sqrt(252 * ((squares[window:] - squares[:-window]) / window - mean**2))


@program(1, 5e6, lambda d: (d.tall(12), 100.0, 0.03, 0.2))
def asian_option(shocks: Array, strike: float, rate: float, sigma: float) -> Array:
    dt = 1 / shocks.shape[1]
    paths = 100 * xp.exp(xp.cumsum((rate - sigma**2 / 2) * dt + sigma * dt**0.5 * shocks, axis=1))
    payoff = np.exp(-rate) * xp.maximum(paths.mean(axis=1) - strike, 0)
    return payoff.mean(), payoff.std() / len(payoff) ** 0.5


@program(1, 3e7, lambda d: (d.side, 105.0, 0.03, 0.2))
def american_put(steps: int, strike: float, rate: float, sigma: float) -> Array:
    up = np.exp(sigma / steps**0.5)
    growth = np.exp(rate / steps)
    p = (growth - 1 / up) / (up - 1 / up)
    spot = 100 * up ** xp.arange(-steps, steps + 1, 2)
    value = xp.maximum(strike - spot, 0)
    for _ in range(steps):
        spot = spot[:-1] * up
        value = xp.maximum((p * value[1:] + (1 - p) * value[:-1]) / growth, strike - spot)
    return value[0]


@program(1, 1.2e7, lambda d: (d.wide(5).T / 100, d.uniform(0, 1, 5)))
def expected_shortfall(returns: Array, weights: Array) -> Array:
    losses = -(returns @ weights)
    at_risk = xp.quantile(losses, 0.95)
    return at_risk, losses[losses >= at_risk].mean()


@program(1, 5e5, lambda d: (d.uniform(8, 12, d.per(13), 13), d.uniform(90, 110, d.per(13))))
def bond_yields(flows: Array, prices: Array) -> Array:
    years = xp.arange(1, flows.shape[1] + 1)
    rate = xp.full(len(prices), 0.05)
    for _ in range(8):
        present = flows / (1 + rate[:, None]) ** years
        rate = rate + (present.sum(axis=1) - prices) * (1 + rate) / (present * years).sum(axis=1)
    return rate


@program(2, 2e6, lambda d: (d.prices(d.per(47), 47), 5))
def momentum_backtest(prices: Array, lookback: int) -> Array:
    signal = prices[lookback:-1] / prices[: -lookback - 1]
    side = xp.sign(signal - signal.mean(axis=1, keepdims=True))
    weights = side / xp.abs(side).sum(axis=1, keepdims=True)
    daily = (weights * (prices[lookback + 1 :] / prices[lookback:-1] - 1)).sum(axis=1)
    costs = 1e-4 * xp.abs(xp.diff(weights, axis=0)).sum(axis=1)
    return (daily[1:] - costs).mean() / daily.std()


@program(2, 3e6, lambda d: (d.normal(d.side, d.side).T / 100, 1e-6, 0.08, 0.9))
def garch_likelihood(returns: Array, omega: float, alpha: float, beta: float) -> Array:
    variance = returns.var(axis=0)
    total = xp.zeros(returns.shape[1])
    for today in returns:
        total -= 0.5 * (xp.log(variance) + today**2 / variance)
        variance = omega + alpha * today**2 + beta * variance
    return total


@program(2, 2e6, lambda d: (d.uniform(0, 3e5, d.n), np.array([0, 1e4, 4e4, 9e4, 2e5]), d.uniform(0, 0.5, 5)))
def income_tax(income: Array, brackets: Array, rates: Array) -> Array:
    owed_below = xp.concatenate([xp.zeros(1), xp.cumsum(xp.diff(brackets) * rates[:-1])])
    band = xp.searchsorted(brackets, income, side="right") - 1
    return xp.round(owed_below[band] + (income - brackets[band]) * rates[band], 2)


@program(3, 1.2e6, lambda d: (d.prices(d.per(3), 3)[:, 1], 20))
def bollinger_breaks(close: Array, window: int) -> Array:
    windows = np.lib.stride_tricks.sliding_window_view(close, window)
    return (xp.abs(close[window - 1 :] - windows.mean(axis=1)) > 2 * windows.std(axis=1)).sum()


@program(3, 1e6, lambda d: (d.normal(2 * d.side + 1, d.side) / 100,))
def minimum_variance(returns: Array) -> Array:
    covariance = xp.cov(returns.T)
    shrunk = 0.9 * covariance + 0.1 * xp.trace(covariance) / len(covariance) * xp.eye(len(covariance))
    weights = xp.linalg.solve(shrunk, xp.ones(len(shrunk)))
    return weights / weights.sum()


@program(3, 1e5, lambda d: (d.uniform(1e5, 5e5, d.n), d.uniform(0.02, 0.07, d.n) / 12, 60))
def amortise(balance: Array, rate: Array, months: int) -> Array:
    payment = balance * rate / (1 - (1 + rate) ** -360)
    interest = xp.zeros(months)
    for month in range(months):
        due = balance * rate
        interest[month] = due.sum()
        balance = xp.maximum(balance + due - payment, 0)
    return interest


@program(4, 5e6, lambda d: (d.prices(d.per(37), 37), d.prices(d.per(37))))
def market_betas(prices: Array, index: Array) -> Array:
    returns, market = prices[1:] / prices[:-1] - 1, index[1:] / index[:-1] - 1
    market = market - market.mean()
    beta = market @ (returns - returns.mean(axis=0)) / (market @ market)
    return beta, (returns - xp.outer(market, beta)).std(axis=0)


@program(4, 6e6, lambda d: (d.prices(d.per(2), 2)[:, 0], 11))
def price_bars(ticks: Array, width: int) -> Array:
    bars = ticks[: len(ticks) // width * width].reshape(-1, width)
    return xp.stack([bars[:, 0], bars.max(axis=1), bars.min(axis=1), bars[:, -1]], axis=1)


@program(4, 6e6, lambda d: (d.normal(d.side, d.side), d.normal(d.side), d.uniform(1, 9, d.side), 0.2))
def credit_losses(own: Array, economy: Array, exposure: Array, correlation: float) -> Array:
    assets = correlation**0.5 * economy[:, None] + (1 - correlation) ** 0.5 * own
    losses = xp.where(assets < -1.5, exposure, 0).sum(axis=1)
    return losses.mean(), losses.max()


@program(5, 5e6, lambda d: (d.prices(d.per(17), 17),))
def sortino_ratios(prices: Array) -> Array:
    returns = xp.diff(xp.log(prices), axis=0)
    return returns.mean(axis=0) / xp.sqrt((xp.minimum(returns, 0) ** 2).mean(axis=0))


@program(5, 4e6, lambda d: (d.uniform(0, 9, 31, d.per(31)).T, d.uniform(0.01, 0.09, d.per(31))))
def bond_durations(flows: Array, rates: Array) -> Array:
    years = xp.arange(1, flows.shape[1] + 1)
    present = flows / (1 + rates[:, None]) ** years
    return (present * years).sum(axis=1) / present.sum(axis=1)


@program(5, 4e6, lambda d: (d.prices(d.n), d.uniform(1, 500, d.n)))
def running_vwap(prices: Array, volumes: Array) -> Array:
    return prices / (xp.cumsum(prices * volumes) / xp.cumsum(volumes)) - 1
