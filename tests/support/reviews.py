"""A person at the review page."""

from contextlib import contextmanager

HOSTILE = (
    '</script><script>alert(1)</script><!--<script></pre><img src="data:," onerror=alert(1)>'
    "{{ 7*7 }} &amp; \\u003c\r\n\r\x00\x1b[31m\u202e\u2028\ufeff\U000e0041 e\u0301 \U0001f600"
)
SPELLED_OUT = (
    '</script><script>alert(1)</script><!--<script></pre><img src="data:," onerror=alert(1)>'
    "{{ 7*7 }} &amp; \\u003c\n\\x0d\\x00\\x1b[31m\\u202e\\u2028\\ufeff\\U000e0041 e\u0301 \U0001f600"
)


@contextmanager
def profile(browser, **options):
    """A browser profile in which no page may complain, raise an alert or ask for anything but its file."""
    noise = []

    def on_dialog(dialog):
        if dialog.type == "alert":
            noise.append(dialog.message)
        dialog.accept() if context.agrees else dialog.dismiss()

    with browser.new_context(**options) as context:
        context.agrees = True
        context.on("console", lambda message: noise.append(message.text))
        context.on("weberror", lambda error: noise.append(error.error.message))
        context.on("dialog", on_dialog)
        context.on("request", lambda request: request.is_navigation_request() or noise.append(request.url))
        yield context
    assert noise == []


def opened(context, file):
    page = context.new_page()
    page.goto(file.as_uri())
    return page


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def marks(page):
    return [one.get_attribute("value") for one in page.locator("[aria-pressed=true]").all()]


def saved(page, path):
    with page.expect_download() as download:
        press(page, "s")
    download.value.save_as(path)
    return path
