"""The block of text that goes into an agent's prompt."""

from reliability.prompts.block import BRIEF_LIMIT, Parts, compose, estimate_tokens, token_cost
from reliability.prompts.gathering import for_prompt, gather_parts, prompt_block

__all__ = [
    "BRIEF_LIMIT",
    "Parts",
    "compose",
    "estimate_tokens",
    "for_prompt",
    "gather_parts",
    "prompt_block",
    "token_cost",
]
