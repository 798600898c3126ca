import json
from itertools import pairwise
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from paperclip.secrets.masking import REDACTED, Mask, MaskedStream

AWKWARD = 'mật/khẩu"\\ 🔑\tend'
PEM = "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\nAQEFAASCBKcwggSjAgEAAoIB\n-----END KEY-----\n"


@pytest.mark.parametrize(
    "spell",
    [
        str,
        json.dumps,
        lambda text: json.dumps(text, ensure_ascii=False),
        lambda text: json.dumps(text).replace("/", r"\/"),
        lambda text: json.dumps(json.dumps(text), ensure_ascii=False),
        lambda text: quote(text, safe=""),
    ],
)
def test_a_value_is_masked_however_it_is_escaped(spell):
    assert Mask([AWKWARD]).apply(spell(f"a{AWKWARD}z")) == spell("aXz").replace("X", REDACTED)


@pytest.mark.parametrize(
    ("value", "printed", "expected"),
    [
        ("Bearer sk-12345678", "key sk-12345678", f"key {REDACTED}"),
        ("postgres://app:hunter2hunter2@db/app", "bad password hunter2hunter2", f"bad password {REDACTED}"),
        (PEM, "2: MIIEvQIBADANBgkqhkiG9w0B\r\n", f"2: {REDACTED}\r\n"),
        ("pasted-value\n", "[pasted-value]", f"[{REDACTED}]"),
    ],
)
def test_the_credential_inside_a_value_is_masked_alone(value, printed, expected):
    assert Mask([value]).apply(printed) == expected


def test_a_longer_value_wins_over_its_own_start():
    assert Mask(["12345678", "12345678-tail"]).apply("12345678-tail 12345678") == f"{REDACTED} {REDACTED}"


def test_a_stream_holds_back_only_what_could_be_a_value():
    stream = MaskedStream(Mask(["secret-value"]))
    assert [stream.feed(chunk) for chunk in ("Working...", " sec", "ond", " se")] == ["Working...", " ", "second", " "]
    assert stream.close() == "se"


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(values=st.lists(st.text('ab"é', min_size=8, max_size=12), min_size=1, max_size=3), data=st.data())
def test_any_split_gives_the_same_text_with_no_value_in_it(values, data):
    mask = Mask(values)
    pieces = st.sampled_from(mask.spellings) | st.text('ab"é\\ ', max_size=9)
    text = "".join(data.draw(st.lists(pieces, max_size=6)))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=12)))
    stream, output = MaskedStream(mask), ""
    for start, end in pairwise([0, *cuts, len(text)]):
        output += stream.feed(text[start:end])
        assert len(stream.held) < len(mask.spellings[0])
    output += stream.close()
    assert output == mask.apply(text)
    assert not any(value in output for value in values)
