"""A model that runs in this process, through the transformers library."""

import copy
import math
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from inspect import signature
from typing import Any
from weakref import WeakValueDictionary

import torch
import transformers
from typing_extensions import override

from baselines.agent import global_generators_kept
from baselines.learners.language.models import CUT_OFF, Model, Reply
from baselines.learners.language.options import LanguageOptions
from baselines.learners.language.reading import THOUGHTS
from baselines.torch_tools import checked_device
from netcomm_env.core.words import printable

_in_use: WeakValueDictionary[tuple[str, str], Any] = WeakValueDictionary()
"""By name and device, so that seats with other templates or temperatures share the weights."""
_LOWEST = -1e4
"""The score of a choice that the model rules out. JSON has no infinity."""
_NO_THOUGHTS = {"enable_thinking": False, "thinking": False}
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
"""How a chat template asks for the date, which would give a seed another run each day."""


class Local(Model):
    """A causal or a sequence-to-sequence model. Its weights must be safetensors, and none of its own code is run."""

    can_score = True

    def __init__(self, options: LanguageOptions) -> None:
        self._name, self._max_tokens, self._device = options.model, options.max_tokens, checked_device(options.device)
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(self._name, trust_remote_code=False)
            if (network := _in_use.get((self._name, options.device))) is None:
                network = _in_use[self._name, options.device] = _load(self._name, self._device)
        except Exception as error:  # The hub, the tokenizer and safetensors each raise their own kinds.
            raise ValueError(
                f"the model {self._name!r} cannot be loaded ({printable(' '.join(str(error).split())[:300])}). It must "
                "be a language model with safetensors weights and no code of its own; one on a server needs a url"
            ) from None
        self._network, self._is_seq2seq = network, network.config.is_encoder_decoder
        self._is_chat = bool(self._tokenizer.chat_template) and not self._is_seq2seq
        if self._is_chat:
            template = self._tokenizer.get_chat_template()
            self._tokenizer.chat_template = _TODAY.sub(lambda call: repr(date(2025, 1, 1).strftime(call[2])), template)
        # A model that only continues text is given a line to finish.
        self._is_plain = not (self._is_chat or self._is_seq2seq)
        takes = signature(network.forward).parameters  # They differ between models, and between releases.
        self._last_only = {"logits_to_keep": 1} if "logits_to_keep" in takes else {}
        self._cache = next((name for name in ("cache", "past_key_values") if name in takes), None)
        ends = network.generation_config.eos_token_id
        ends = [self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
        ends += self._tokens("\n")[-1:] if self._is_plain else []
        self._ends = sorted({token for token in ends if token is not None})
        # Special tokens are left out of a reply, but for those that tell its thoughts from its answer.
        marks = " ".join([*THOUGHTS, *THOUGHTS.values()])
        added = self._tokenizer.added_tokens_decoder.items()
        self._hidden = {number for number, token in added if token.special and token.content not in marks}
        sizes = network.config.get_text_config()
        # T5 has no table of positions, so only its tokenizer knows the length that it was trained on.
        self._most = getattr(sizes, "max_position_embeddings", None) or self._tokenizer.model_max_length

    @override
    def write(self, prompt: str, temperature: float, seed: int) -> Reply:
        tokens = self._prompt(prompt, self._max_tokens)
        sampling = {"temperature": temperature, "top_k": 0} if temperature else {}
        with global_generators_kept(), torch.inference_mode():
            torch.manual_seed(seed)
            written = self._network.generate(
                input_ids=tokens,
                attention_mask=torch.ones_like(tokens),
                max_new_tokens=self._max_tokens,
                do_sample=bool(temperature),
                eos_token_id=self._ends,
                pad_token_id=self._ends[0],
                **sampling,
            )[0, 1 if self._is_seq2seq else tokens.shape[1] :].tolist()
        text = self._tokenizer.decode([token for token in written if token not in self._hidden])
        return Reply(text, None if written[-1] in self._ends else CUT_OFF)

    @override
    def score(self, prompt: str, choices: Sequence[str]) -> Reply:
        """Return each choice's log probability, were the model held to writing one of them.

        Only the tokens at which choices part count, each against its rivals. A sum over all tokens would favour
        short choices, and a mean long ones.
        """
        lead = "Answer: " * self._is_plain  # A word has other tokens after a space.
        spelled = [self._tokens(lead + choice)[len(self._tokens(lead.strip())) :] for choice in choices]
        for choice, tokens in zip(choices, spelled, strict=True):
            if self._tokenizer.unk_token_id in tokens or spelled.count(tokens) > 1 or not tokens:
                raise ValueError(f"the tokenizer of {self._name!r} cannot spell the choice {choice!r}: use other words")
        scores, room = [0.0] * len(choices), max(map(len, spelled))
        with torch.inference_mode():
            state = self._read(asked := self._prompt(prompt, room))
            if self._is_chat and (begun := self._tokenizer.decode([int(state.logits[0, -1].argmax())])) in THOUGHTS:
                # The model is about to think, and its odds on a first thought are not those on an answer.
                state = self._read(asked := self._prompt(prompt, room, begun))
            groups = [(list(range(len(choices))), 0)]
            """Choices that begin alike, with the number of tokens that they share."""
            while groups:
                members, shared = groups.pop()
                branches = defaultdict(list)
                for member in members:
                    branches[spelled[member][shared] if shared < len(spelled[member]) else None].append(member)
                if len(branches) > 1:
                    logits = self._next_logits(asked, state, spelled[members[0]][:shared])
                    # A choice that ends here, as "Al" does beside "Alice", gets every token that leads to no other.
                    rest = logits.index_fill(0, self._row([t for t in branches if t is not None])[0], -math.inf)
                    rivals = [rest.logsumexp(0) if token is None else logits[token] for token in branches]
                    for branch, score in zip(branches.values(), torch.stack(rivals).log_softmax(0), strict=True):
                        for member in branch:
                            scores[member] += float(score)
                groups += [(branch, shared + 1) for branch in branches.values() if len(branch) > 1]
        if any(map(math.isnan, scores)):
            raise ValueError(f"the model {self._name!r} gives NaN on {self._device}: try another device")
        return Reply(scores=[max(score, _LOWEST) for score in scores])

    def _read(self, asked: torch.Tensor) -> Any:
        """Return the model's state after the tokens `asked`."""
        if self._is_seq2seq:
            return self._network.get_encoder()(input_ids=asked)
        return self._network(input_ids=asked, use_cache=True, **self._last_only)

    def _next_logits(self, asked: torch.Tensor, state: Any, begun: list[int]) -> torch.Tensor:
        """Return the logits, shape (vocabulary,), after the tokens `asked`, which gave `state`, and `begun`."""
        if self._is_seq2seq:
            start = self._network.generation_config.decoder_start_token_id
            state = self._network(encoder_outputs=state, decoder_input_ids=self._row([start, *begun]))
        elif begun and self._cache:  # It is copied, since the model adds to it.
            state = self._network(input_ids=self._row(begun), **{self._cache: copy.deepcopy(state[self._cache])})
        elif begun:
            state = self._network(input_ids=torch.hstack([asked, self._row(begun)]))
        logits: torch.Tensor = state.logits[0, -1].float()
        return logits

    def _prompt(self, prompt: str, room: int, begun: str = "") -> torch.Tensor:
        """Return the tokens of a prompt and of the reply so far, shape (1, n), if `room` more fit after them."""
        if self._is_chat:
            text = self._tokenizer.apply_chat_template(
                [{"role": "user", "content": prompt}], add_generation_prompt=True, tokenize=False, **_NO_THOUGHTS
            )
            text += begun
            for beginning, end in THOUGHTS.items():  # Thoughts that have begun are ended at once.
                if text.rstrip().endswith(beginning):
                    text += f"\n\n{end}\n\n" if "/" in end else end
            tokens = self._tokens(text)
        else:
            tokens = self._tokenizer(prompt + "\nAnswer:" * self._is_plain, verbose=False)["input_ids"]
        if (needed := len(tokens) + room * (not self._is_seq2seq)) > self._most:
            raise ValueError(
                f"a prompt and its reply take up to {needed:,} tokens, and {self._name!r} holds {self._most:,}: "
                "lower recall or max_tokens, or use a shorter template"
            )
        return self._row(tokens)

    def _tokens(self, text: str) -> list[int]:
        return list(self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    def _row(self, tokens: list[int]) -> torch.Tensor:
        return torch.tensor([tokens], device=self._device)


def _load(name: str, device: torch.device) -> Any:
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    kind = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    # Or the library would ask a service on the Hub to convert a model that has only pickled weights.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    with global_generators_kept():
        network, report = kind.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
    if missing := sorted(report["missing_keys"]):  # The library would fill them with random numbers.
        raise ValueError(f"its file lacks {missing[0]}")
    # The model's own file may hold defaults that bend the draw, such as min_p.
    tokens = {f"{name}_token_id" for name in ("bos", "eos", "pad", "decoder_start")}
    own = network.generation_config
    network.generation_config = transformers.GenerationConfig(**{name: getattr(own, name) for name in tokens})
    # Most processors are slow at half precision.
    return (network.float() if device.type == "cpu" else network).to(device).eval()
