"""What the tests of the pages share. Their fixture `visit` is in server/conftest.py."""

KEY = "a-long-random-secret"
MARKUP = '"><img src=x class=injected></title></textarea>'
LAPTOP, TABLET, PHONE, SMALL_PHONE = (1280, 800), (820, 1100), (390, 844), (340, 740)
PATIENCE = 120  # seconds; only a test that fails waits so long, even on a busy machine
