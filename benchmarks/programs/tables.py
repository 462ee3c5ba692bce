"""Filters, joins, groups and sorts. Each library holds the tables in its own frames beforehand."""

from typing import Any

import numpy as np
import polars as pl

import tempe as tp
from programs.program import Draw, program
from tempe import col


def orders(d: Draw) -> dict[str, Any]:
    return {
        "customer": d.below(d.per(20), d.n),
        "region": d.words("region", 13, d.n),
        "units": d.below(9, d.n) + 1,
        "price": d.uniform(1, 100, d.n),
        "time": d.rng.permutation(d.n),
    }


def customers(d: Draw) -> dict[str, Any]:
    count = d.per(20)
    return {
        "id": d.rng.permutation(count),
        "segment": d.words("segment", 5, count),
        "age": d.below(70, count),
    }


@program(
    1,
    3e6,
    lambda d: (orders(d),),
    pandas=lambda f: (
        f[f.units > 2]
        .assign(value=lambda g: g.units * g.price)
        .groupby("region", as_index=False)
        .agg(revenue=("value", "sum"), typical=("price", "mean"))
    ),
    polars=lambda f: (
        f.lazy()
        .filter(pl.col("units") > 2)
        .group_by("region")
        .agg(revenue=(pl.col("units") * pl.col("price")).sum(), typical=pl.col("price").mean())
        .sort("region")
        .collect()
    ),
)
def revenue_by_region(f: tp.Frame) -> tp.Frame:
    bulk = f.filter(col("units") > 2)
    return bulk.group_by("region").agg(
        revenue=(col("units") * col("price")).sum(), typical=col("price").mean()
    )


@program(
    1,
    2e6,
    lambda d: (orders(d), customers(d)),
    pandas=lambda f, c: (
        f.merge(c[c.age >= 30], left_on="customer", right_on="id")
        .groupby("segment", as_index=False)
        .price.sum()
    ),
    polars=lambda f, c: (
        f.lazy()
        .join(c.lazy().filter(pl.col("age") >= 30), left_on="customer", right_on="id")
        .group_by("segment")
        .agg(pl.col("price").sum())
        .sort("segment")
        .collect()
    ),
)
def spend_by_segment(f: tp.Frame, c: tp.Frame) -> tp.Frame:
    older = c.filter(col("age") >= 30).rename({"id": "customer"})
    return f.join(older, on="customer").group_by("segment").agg(price=col("price").sum())


@program(
    1,
    3e6,
    lambda d: (orders(d),),
    pandas=lambda f: f.nlargest(10, "price"),
    polars=lambda f: f.lazy().sort("price", descending=True).head(10).collect(),
)
def dearest_orders(f: tp.Frame) -> tp.Frame:
    return f.sort("price", descending=True).head(10)


@program(
    1,
    8e5,
    lambda d: (orders(d),),
    no_dsl="no firsts",
    pandas=lambda f: f.sort_values("time", ascending=False).drop_duplicates("customer"),
    polars=lambda f: f.sort("time", descending=True).unique("customer", keep="first", maintain_order=True),
)
def latest_orders(f: tp.Frame) -> tp.Frame:
    return f.sort("time", descending=True).distinct("customer")


@program(
    1,
    2e6,
    lambda d: (orders(d),),
    pandas=lambda f: (f.price - f.groupby("customer").price.transform("mean")).to_frame(),
    polars=lambda f: f.select(pl.col("price") - pl.col("price").mean().over("customer")),
)
def above_own_average(f: tp.Frame) -> tp.Frame:
    usual = f.group_by("customer").agg(usual=col("price").mean())
    return f.join(usual, on="customer").select(excess=col("price") - col("usual"))


def visits(d: Draw) -> dict[str, Any]:
    return {
        "day": np.datetime64("2021-01-01") + d.below(1000, d.n),
        "page": d.words("/shop/item", 211, d.n),
        "user": d.below(d.per(7), d.n),
        "seconds": d.rng.exponential(30, d.n),
    }


@program(
    2,
    1.5e6,
    lambda d: (visits(d),),
    no_dsl="no dates",
    pandas=lambda f: (
        f.groupby(f.day.dt.month).agg(users=("user", "nunique"), stay=("seconds", "median")).reset_index()
    ),
    polars=lambda f: (
        f.group_by(pl.col("day").dt.month())
        .agg(users=pl.col("user").n_unique(), stay=pl.col("seconds").median())
        .sort("day")
    ),
)
def monthly_users(f: tp.Frame) -> tp.Frame:
    months = f.group_by(month=col("day").dt.month())
    return months.agg(users=col("user").count_distinct(), stay=col("seconds").median())


@program(
    2,
    2e6,
    lambda d: (visits(d),),
    no_dsl="no search",
    pandas=lambda f: f.loc[f.page.str.contains("em01", regex=False) & (f.seconds > 10), ["page", "user"]],
    polars=lambda f: (
        f.lazy()
        .filter(pl.col("page").str.contains("em01", literal=True), pl.col("seconds") > 10)
        .select("page", "user")
        .collect()
    ),
)
def search_log(f: tp.Frame) -> tp.Frame:
    return f.filter(col("page").str.contains("em01"), col("seconds") > 10).select("page", "user")


@program(
    2,
    3e6,
    lambda d: (orders(d), customers(d)),
    pandas=lambda f, c: c.loc[c.id.isin(f.customer[f.price > 97]), ["id"]],
    polars=lambda f, c: (
        c.lazy()
        .join(
            f.lazy().filter(pl.col("price") > 97),
            left_on="id",
            right_on="customer",
            how="semi",
            maintain_order="left",
        )
        .select("id")
        .collect()
    ),
)
def big_spenders(f: tp.Frame, c: tp.Frame) -> tp.Frame:
    return c.join(f.filter(col("price") > 97).rename({"customer": "id"}), on="id", how="semi").select("id")


@program(
    3,
    2e6,
    lambda d: (orders(d),),
    no_dsl="no rounding",
    pandas=lambda f: f.groupby(["region", f.price // 10]).units.sum().reset_index(),
    polars=lambda f: (
        f.group_by("region", pl.col("price") // 10).agg(pl.col("units").sum()).sort("region", "price")
    ),
)
def price_bands(f: tp.Frame) -> tp.Frame:
    return f.group_by("region", band=col("price") // 10).agg(units=col("units").sum())


@program(
    3,
    2e6,
    lambda d: (visits(d),),
    pandas=lambda f: (
        f.groupby("user", as_index=False)
        .agg(pages=("page", "size"), stay=("seconds", "sum"))
        .query("pages > 3")
        .nlargest(20, "stay")
    ),
    polars=lambda f: (
        f.lazy()
        .group_by("user")
        .agg(pages=pl.len(), stay=pl.col("seconds").sum())
        .filter(pl.col("pages") > 3)
        .sort("stay", descending=True)
        .head(20)
        .collect()
    ),
)
def keenest_users(f: tp.Frame) -> tp.Frame:
    users = f.group_by("user").agg(pages=tp.row_count(), stay=col("seconds").sum())
    return users.filter(col("pages") > 3).sort("stay", descending=True).head(20)


@program(
    3,
    1e6,
    lambda d: (orders(d),),
    no_dsl="no text",
    pandas=lambda f: f.assign(
        region=f.region.str.upper().str.slice(3), price=(f.price * 1.2).round(1).clip(5, 99)
    ),
    polars=lambda f: f.with_columns(
        pl.col("region").str.to_uppercase().str.slice(3), (pl.col("price") * 1.2).round(1).clip(5, 99)
    ),
)
def tidy_columns(f: tp.Frame) -> tp.Frame:
    return f.with_columns(
        region=col("region").str.upper().str.slice(3), price=(col("price") * 1.2).round(1).clip(5, 99)
    )


@program(
    4,
    2e6,
    lambda d: (orders(d),),
    pandas=lambda f: f.groupby("units", as_index=False).agg(low=("price", "min"), high=("price", "max")),
    polars=lambda f: f.group_by("units").agg(low=pl.min("price"), high=pl.max("price")).sort("units"),
)
def price_ranges(f: tp.Frame) -> tp.Frame:
    return f.group_by("units").agg(low=col("price").min(), high=col("price").max())


@program(
    4,
    2e6,
    lambda d: (orders(d),),
    pandas=lambda f: f[(f.price > 80) & (f.units < 4)].sort_values("time")[["customer", "price"]],
    polars=lambda f: (
        f.lazy().filter(pl.col("price") > 80, pl.col("units") < 4).sort("time").select("customer", "price")
    ).collect(),
)
def audit_trail(f: tp.Frame) -> tp.Frame:
    return f.filter((col("price") > 80) & (col("units") < 4)).sort("time").select("customer", "price")


@program(
    5,
    2e6,
    lambda d: (orders(d), customers(d)),
    pandas=lambda f, c: (
        f.merge(c, left_on="customer", right_on="id")
        .groupby("age", as_index=False)
        .agg(units=("units", "sum"), dearest=("price", "max"))
    ),
    polars=lambda f, c: (
        f.lazy()
        .join(c.lazy(), left_on="customer", right_on="id")
        .group_by("age")
        .agg(units=pl.sum("units"), dearest=pl.max("price"))
        .sort("age")
        .collect()
    ),
)
def baskets_by_age(f: tp.Frame, c: tp.Frame) -> tp.Frame:
    both = f.join(c.rename({"id": "customer"}), on="customer")
    return both.group_by("age").agg(units=col("units").sum(), dearest=col("price").max())


@program(
    5,
    2e6,
    lambda d: (visits(d),),
    pandas=lambda f: f[f.seconds < 5].groupby("page", as_index=False).size(),
    polars=lambda f: f.lazy().filter(pl.col("seconds") < 5).group_by("page").len().sort("page").collect(),
)
def bounces(f: tp.Frame) -> tp.Frame:
    return f.filter(col("seconds") < 5).group_by("page").agg(size=tp.row_count())


@program(
    5,
    1e6,
    lambda d: (orders(d),),
    pandas=lambda f: f.sort_values(["region", "price"], ascending=[True, False])[["time", "units"]],
    polars=lambda f: (
        f.lazy().sort("region", "price", descending=[False, True]).select("time", "units").collect()
    ),
)
def league_table(f: tp.Frame) -> tp.Frame:
    return f.sort("region", "price", descending=[False, True]).select("time", "units")
