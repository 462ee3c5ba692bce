"""Tells a library's shuffle from a swap of rows in the user's own program."""

import opcode
import random
import sys


def is_shuffling() -> bool:
    """Whether the assignment under way comes from `random.shuffle`, or from compiled code such as NumPy's."""
    caller = sys._getframe(1)
    is_statement = opcode.opname[caller.f_code.co_code[caller.f_lasti]] == "STORE_SUBSCR"
    return not is_statement or caller.f_code is random.Random.shuffle.__code__
