import pytest

from agentlocate.masking import mask
from agentlocate.masking.finding import COLUMN, MANIFEST, find
from agentlocate.masking.rules import NAMED_RULES, RULES
from benchmarks.masking.corpus import samples

# Built from parts, so that secret scanners pass this file by.
BODY = "Zq8" + "xT4v" * 9
SECRETS = [
    ("key is {}.", "sk-proj-" + BODY),
    ("first line\\n{}", "sk-ant-api03-" + BODY),
    ("{}", "ghp_" + BODY),
    ("id {}", "AKIA" + "ABCDEFGH12345678"),
    ("aws_secret_access_key = {}", "wJalrXUtnFEMI/KMDENG/bPxRfiCYEXAMPLEKEY"),
    ("https://maps.example/?key={}&q=1", "AIza" + BODY),
    ("{}", "xoxb-" + "1234567890-abcdef"),
    ("{}", "hf_" + BODY),
    ("{}", "eyJhbGciOiJI.eyJzdWIiOiIx.c2lnbmF0dXJl"),
    ("curl -H 'Authorization: Bearer {}'", "abcdefghijkl"),
    ("Authorization: Basic {}", "dXNlcjpwYXNz"),
    ("postgres://app:{}@db/shop", "p@ss"),
    ('{{"password": "{}"}}', "open sesame"),
    ('{{\\"api_key\\": \\"{}\\"}}', "abcdefghij"),
    ("DB_PASSWORD={}", "swordfish"),
    ("my password is {}", "hunter2"),
    ('os.environ["SERP_API_KEY"] = "{}"', "abcdefghij"),
    ("AZURE_OPENAI_KEY={}", "0123456789abcdef"),
    ("DB_PASS={}", "swordfish"),
    ("Server=db;Pwd={};", "swordfish"),
    ('api_key: str = "{}"', "abcdefghij"),
    ("'password' => '{}'", "sesame"),
    ("curl -s -u admin:{} https://example.com", "sesame"),
    ("tool --api-key {}", "abcdefghij"),
    ("Cookie: session={}\n", "abcdefghij"),
    ("Authorization: {}", BODY),
    ("https://example.com/?key={}", "0123456789abcdef"),
    ("<password>{}</password>", "sesame"),
    ("**API Key:** `{}`", BODY),
    ("{}", "tvly-" + BODY),
    ("x-api-key: {}", "0123456789abcdef"),
    ("-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", BODY),
]


@pytest.mark.parametrize(("context", "secret"), SECRETS)
def test_credentials_are_masked(context, secret):
    masked = mask(f"before {context.format(secret)} after")
    assert secret[-4:] not in masked
    assert masked.startswith("before ") and masked.endswith(" after") and mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        'api_key = os.environ["OPENAI_API_KEY"]',
        "token = tokenizer.encode(text1)",
        '{"max_tokens": 40000000, "order_id": "#W2378156"}',
        "The password is wrong, and the bearer of bad news said so.",
        'API_KEY = "YOUR_API_KEY" and sort_key = "price2024" in pwd: /home/user1/work',
        "task-management-and-risk-assessment-2024",
        "mail ann@example.com or see https://example.com:8080/a@b",
    ],
)
def test_evidence_is_not_masked(text):
    assert mask(text) == text


@pytest.mark.parametrize("in_json", [False, True])
def test_the_development_corpus(in_json):
    cases = [case.in_json() if in_json else case for case in samples("development")]
    assert len(cases) > 150
    unmarked = (
        "Use admin /",
        "db:5432:shop:",
        "the new one is",
        "sonar.login=",
        "snmpwalk",
        "mc alias",
        "cx_Oracle",
        "keyStore.load",
        "if the first one fails",
        "wifi code",
    )  # nothing says which word is the password
    assert [case.text for case in cases if not case.right and not any(s in case.text for s in unmarked)] == []


def test_every_rule_has_an_example():
    texts = [case.text for case in samples("development")] + [
        context.format(secret) for context, secret in SECRETS
    ]
    assert {found.rule for places in find(texts).values() for found in places} == {
        *RULES,
        *NAMED_RULES,
        COLUMN,
        MANIFEST,
    }


@pytest.mark.parametrize("before", [0, 2**18 - 3, 2**18 + 1])
def test_a_secret_is_found_anywhere_in_a_long_text_and_masked_to_its_end(before):
    start = "İ😀"[: before // 9] + " " * before
    assert mask(f"{start}password={BODY * 30} on") == f"{start}password=[masked] on"


@pytest.mark.parametrize("unit", ["password：", "密码：a1b2", "password=密"])
def test_the_names_inside_one_long_value_do_not_each_read_it_again(unit):
    (places,) = find([unit * 2000]).values()
    assert sum(end - start for start, end, _ in places) < 2 * len(unit * 2000)
