from tests.report.browser import browser, page  # noqa: F401
from tests.report.commands import run  # noqa: F401
