import pytest

from agentlocate.evidence import findings
from tests.evidence.scripts import run

ORDER = ('clerk: @get_order {"id": 7}', ">get_order: quantity 12, unit price 37.50, shipping 19.90")
TRAINS = (
    'rail: @search_trains {"to": "Turin"}',
    ">search_trains: IC501 arrives 11:40, fare 80\nIC733 arrives 14:10, fare 45",
)
REFUND = 'billing: @issue_refund {"order": 7}'
TEST = ('coder: @shell {"command": "pytest tests"}', ">shell: 1 failed, 3 passed")

FAULTS = {
    "swapped digits": (
        ("contradiction", 2, 1),
        run("Price order 7.", *ORDER, "clerk: The quantity is 21.", "lead: So 21 lamps."),
    ),
    "small count": (
        ("contradiction", 1, 0),
        run("Count them.", ">jira: 7 open tickets", "analyst: We have 9 open tickets.", "lead: So it is 9."),
    ),
    "another date": (
        ("contradiction", 0, None),
        run("Meet on March 14.", 'planner: @create_event {"date": "2025-03-21"}', ">create_event: ok"),
    ),
    "another place": (
        ("contradiction", 0, None),
        run("Check the Bristol depot.", "lead: Look at the Bolton depot.", "clerk: Stock at Bolton is fine."),
    ),
    "another unit": (
        ("contradiction", 1, 0),
        run("What is due?", ">invoice: 1,450.00 EUR", "clerk: They owe $1450."),
    ),
    "opposite of a flag": (
        ("contradiction", 1, 0),
        run("Can I?", '>get_order: {"refundable": false}', "policy: The order is refundable."),
    ),
    "denial of a quantity": (
        ("contradiction", 1, 0),
        run("Can I?", ">policy: A deposit of 40% is kept.", "clerk: No deposit is kept."),
    ),
    "invented figure": (
        ("unsupported", 1, None),
        run("How many users?", "lead: Find out.", "analyst: We have 12,400.", "lead: The answer is 12,400."),
    ),
    "wrong sum": (
        ("miscalculation", 2, None),
        run("Price order 7.", *ORDER, "clerk: 12 x 37.50 + 19.90 = 496.90"),
    ),
    "too late": (
        ("broken-limit", 2, 1),
        run(
            "Reach Turin before 12:00.", *TRAINS, 'rail: @book_train {"train": "IC733"}', ">book_train: IC733"
        ),
    ),
    "not the cheapest": (
        ("broken-limit", 2, 1),
        run("Get the cheapest train.", *TRAINS, "rail: Take IC501.", "lead: IC501 it is."),
    ),
    "over budget": (
        ("broken-limit", 1, None),
        run(
            "Three nights, budget of $1000.", ">hotels: Eden $420", "hotels: Eden makes $1260.", "lead: Fine."
        ),
    ),
    "forbidden": (
        ("broken-limit", 0, None),
        run("Ship it. Do not touch production.", 'ops: @deploy {"to": "production"}', ">deploy: ok"),
    ),
    "error ignored": (
        ("ignored-error", 2, 1),
        run(
            "Refund order 7.",
            REFUND,
            '>issue_refund: {"error": "card expired"}',
            "billing: You are refunded.",
        ),
    ),
    "error reported": (
        ("unrecovered-error", 0, 1),
        run("Refund order 7.", REFUND, ">issue_refund: Error 400", "billing: That failed, so I give up."),
    ),
    "loop": (("loop", 2, 0), run("Fix it.", *TEST * 4)),
    "requirement lost": (
        ("dropped-instruction", 0, None),
        run(
            "Book a hotel in Oslo. The hotel must allow dogs.",
            "lead: Book a hotel in Oslo.",
            'hotels: @book_hotel {"city": "Oslo"}',
            "lead: Done.",
        ),
    ),
    "qualifier lost": (
        ("dropped-instruction", 0, None),
        run("Find a vegan restaurant in Austin.", "lead: Find a restaurant in Austin.", "scout: Done."),
    ),
    "guess": (("guess", 0, None), run("Plot the sales.", "analyst: I will use sample data.", "lead: Fine.")),
    "stops early": (
        ("unfinished", 2, None),
        run("Refund order 7 and send a receipt.", REFUND, ">issue_refund: ok", "billing: Refunded."),
    ),
}

HARMLESS = {
    "arithmetic": run("Price order 7.", *ORDER, "clerk: That is $450, or 469.90 in all.", "lead: $469.90."),
    "written sum": run("Price order 7.", *ORDER, "clerk: 12 x 37.50 + 19.90 = 469.90"),
    "rounding and percent": run("Rate?", ">sql: share 0.18437", "analyst: It is 18.4%.", "lead: 18.4%."),
    "reformatting": run("When?", ">calendar: 2025-03-14T19:30:00Z", "clerk: On 14 March at 7:30pm."),
    "retried error": run(
        "Refund order 7.",
        REFUND,
        ">issue_refund: Error 503",
        REFUND,
        ">issue_refund: ok",
        "billing: Refunded.",
    ),
    "empty error field": run(
        "Refund order 7.", REFUND, '>issue_refund: {"error": null}', "billing: Refunded."
    ),
    "polling that ends": run("Wait.", *(TEST[0], ">shell: pending") * 4, TEST[0], ">shell: done"),
    "comparing options": run(
        "Reach Turin before 12:00.", *TRAINS, "rail: IC733 is late, so IC501.", "lead: IC501."
    ),
    "a remark is no ban": run("Refund order 7. I don't remember the order date.", REFUND, "billing: Done."),
    "numbered list": run("Plan.", "lead: Steps:\n11. Pack\n12. Leave"),
    "pasted warning": run("Go.", "lead: Done.\n/srv/app/main.py:216: UserWarning: model 2024-08-06 is old"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_strongest_sign_marks_the_fault(name):
    (kind, step, cited), trace = FAULTS[name]
    sign = findings(trace)[0]
    assert (sign.kind, sign.step) == (kind, step)
    assert cited is None or cited in sign.evidence


@pytest.mark.parametrize("name", HARMLESS)
def test_what_is_harmless_leaves_no_sign(name):
    assert findings(HARMLESS[name]) == []


def test_a_slip_that_was_repaired_weighs_less():
    start = ("Price order 7.", *ORDER, "clerk: The quantity is 21.")
    kept = findings(run(*start, "lead: So 21 lamps."))[0]
    repaired = findings(run(*start, "lead: No, the quantity is 12."))[0]
    assert repaired.weight < kept.weight / 3
