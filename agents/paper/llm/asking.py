"""Asking many questions at once, until each has an answer that can be read."""

import hashlib
import json
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.pool import ThreadPool  # its threads are daemons, so Ctrl-C does not wait for a slow model

from .answers import Unreadable
from .cache import open_cache
from .endpoint import Endpoint, LlmError
from .settings import LlmSettings

TRIES = 4
_AGAIN = "\n\nYour answer number {number} could not be read: {reason}. Skip the reasoning, and give only the result."


class Model:
    """It keeps the run's notes up to date."""

    def __init__(self, settings: LlmSettings, notes: dict[str, float | str]) -> None:
        self._settings, self._notes, self._endpoint = settings, notes, Endpoint(settings)
        self._asked = self._cached = self._decisions = self._out_of_limits = 0
        self._reasons: list[str] = []  # one for each unreadable answer
        self._error: LlmError | None = None
        self._threads = ThreadPool(settings.concurrency)
        weakref.finalize(self, self._threads.terminate)

    def ask[Reading](
        self, prompts: Sequence[str], read: Callable[[str], Reading], exceeds: Callable[[int, Reading], bool]
    ) -> list[Reading]:
        """`read` raises Unreadable; `exceeds` says whether the reading for that prompt breaks a limit."""
        readings: dict[str, Reading] = {}
        try:
            with open_cache(self._settings.cache) as cache:
                for prompt in prompts:
                    with suppress(Unreadable):
                        readings[prompt] = read(cache.get(self._request(prompt)) or "")
                self._cached += len(readings)
                fresh = [prompt for prompt in dict.fromkeys(prompts) if prompt not in readings]
                arrivals = self._threads.imap_unordered(lambda each: (each, self._answer(each, read)), fresh)
                for prompt, answer in arrivals:
                    if answer is not None:
                        cache.put(self._request(prompt), answer)
                        readings[prompt], self._asked = read(answer), self._asked + 1
            if self._error:
                raise self._error
            self._decisions += len(prompts)
            self._out_of_limits += sum(exceeds(index, readings[prompt]) for index, prompt in enumerate(prompts))
            return [readings[prompt] for prompt in prompts]
        except BaseException:
            self._error = self._error or LlmError("Interrupted.")  # so that the calls still waiting are not made
            raise
        finally:
            self._take_notes()

    def _request(self, prompt: str) -> str:
        request = [self._settings.url, self._settings.model, self._settings.request, prompt]
        return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()

    def _answer[Reading](self, prompt: str, read: Callable[[str], Reading]) -> str | None:
        """None after a fault in any thread. Calls under way still finish, since they are paid for."""
        reminder = ""
        try:
            for number in range(1, TRIES + 1):
                if self._error:
                    return None
                choice = self._endpoint.call(prompt + reminder)
                try:
                    if choice.flaw:
                        raise Unreadable(choice.flaw)
                    read(choice.text)
                    return choice.text
                except Unreadable as flaw:
                    reason = str(flaw)
                self._reasons.append(reason)
                reminder = _AGAIN.format(number=number, reason=reason)
            raise LlmError(
                f"{self._settings.model} gave no readable answer in {TRIES} tries. In the last, {reason}:\n"
                f"{self._endpoint.quote(choice.text)}"
            )
        except LlmError as error:
            self._error = self._error or error
            return None

    def _take_notes(self) -> None:
        spent = self._endpoint.spent
        self._notes |= {
            "LLM": str(self._settings.model),
            "LLM calls": spent.calls,
            "LLM answers from the cache": self._cached,
            "LLM prompt tokens": spent.prompt_tokens,
            "LLM completion tokens": spent.completion_tokens,
        }
        if self._asked:
            self._notes["LLM seconds per decision"] = round(spent.seconds / self._asked, 3)
        if answers := self._asked + len(self._reasons):
            self._notes["LLM unreadable answers (%)"] = round(100 * len(self._reasons) / answers, 1)
        if self._decisions:
            self._notes["LLM out-of-limit answers (%)"] = round(100 * self._out_of_limits / self._decisions, 1)
