"""Text → token ids, in the way that each family of joint models was trained."""

import string
from collections.abc import Callable

from wordsight.errors import InvalidInput
from wordsight.towers.model import TEXT_POSITIONS, JointModel

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


class JointTokenizer:
    """Gives a text's ids, cut to the model's length and closed by its end token.

    A SigLIP has no mask and reads its vector from the last of its positions, so its ids are also
    padded to that length. A CLIP reads its vector from the end token, and needs no padding.
    """

    def __init__(self, model: JointModel) -> None:
        self.length = model.weights.shape(TEXT_POSITIONS)[0]
        self._padded = not model.is_clip
        # Only the first SigLIP has this file. It drops punctuation and pads with its end token.
        self._first_siglip = (model.folder / "spiece.model").exists()
        self._start: list[int] = []
        self._encode: Callable[[str], list[int]]
        try:
            self._load(model)
        except Exception as error:  # both libraries raise plain exceptions
            raise InvalidInput(
                f"{model.spec.name} has no readable tokenizer.json or SentencePiece model. Save "
                "its processor in the same folder."
            ) from error

    def _load(self, model: JointModel) -> None:
        # SentencePiece loads SigLIP 2's vocabulary many times faster than tokenizers does.
        pieces = model.folder / ("spiece.model" if self._first_siglip else "tokenizer.model")
        if pieces.exists():
            from sentencepiece import SentencePieceProcessor

            processor = SentencePieceProcessor(model_file=str(pieces))
            self._encode, self._end = processor.encode, processor.eos_id()
            self.padding = self._end if self._first_siglip else processor.pad_id()
            return
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(model.folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # "<eos>" in a query is text like any other
        self._encode = lambda text: tokenizer.encode(text, add_special_tokens=False).ids
        *self._start, self._end = tokenizer.encode("").ids
        # SigLIP 2's "<pad>" is token 0. The other families pad with their end token.
        self.padding = 0 if tokenizer.id_to_token(self._end) == "<eos>" else self._end

    def __call__(self, text: str) -> list[int]:
        text = text.lower()
        if self._first_siglip:
            text = " ".join(text.translate(_NO_PUNCTUATION).split())
        ids = [*(self._start + self._encode(text))[: self.length - 1], self._end]
        return ids + [self.padding] * (self.length - len(ids)) if self._padded else ids
