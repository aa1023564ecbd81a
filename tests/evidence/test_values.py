import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlocate.evidence import links
from agentlocate.evidence.tools import changes_something
from agentlocate.evidence.values import values
from tests.evidence.scripts import run


@pytest.mark.parametrize(
    "spellings",
    [
        ("$1,234.50", "1234.5", "价格是1234.5元", "1.234,50 €", r'"a\n1234.50"'),
        ("2025-03-04", "March 4", "4th of March", "Mar. 4", "03/04/2025", "2025-03-04T10:00:00Z"),
        ("19:30", "7:30pm", "7:30 PM", "19:30:00"),
        ("A-1042", "a_1042", "A1042"),
        ("14.06", "14.060000000000002"),
        ("three", "3", "3kg"),
    ],
)
def test_one_value_has_one_key_in_any_spelling(spellings):
    assert len({next(values(spelling)).key for spelling in spellings}) == 1


@given(
    st.lists(st.sampled_from([*"0123456789.,:-/ %k\\nTé٣", "May ", "pm", "2025-"])).map("".join) | st.text()
)
def test_values_lie_in_order_within_the_text(text):
    edges = [0, *(edge for value in values(text) for edge in (value.start, value.end)), len(text)]
    assert edges == sorted(edges)


def test_links_lead_to_where_a_value_first_appeared():
    trace = run(
        "Price order A-7731.",
        'clerk: @get_order {"id": "A-7731"}',
        '>get_order: {"total": 1450.0, "lines": 2, "city": "Z\\u00fcrich"}',
        "clerk: It costs $1,450. The invoice is INV-88.",
        "lead: We have 2 questions.",
        "lead: Send INV-88 to Zürich.",
    )
    assert links(trace) == [(), (), (1,), (), (1, 2)]


@pytest.mark.parametrize("tool", ["book_flight", "crmUpdateUser", "mcp__mail__send", "update_status"])
def test_tools_that_change_something(tool):
    assert changes_something(tool)


@pytest.mark.parametrize("tool", ["get_order", "order_status", "file_search", "calculator", "open_page", ""])
def test_tools_that_do_not(tool):
    assert not changes_something(tool)
