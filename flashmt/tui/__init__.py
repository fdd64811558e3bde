"""The terminal user interface, built on Textual.

Imports point one way: `app` > `screen_factory` > `screens` > `dialogs` > `widgets` > `base`.
"""

import os

# Textual reads this variable when it is first imported. With the Kitty keyboard protocol enabled, iTerm2
# drops input method text, and no key binding requires the protocol.
os.environ.setdefault("TEXTUAL_DISABLE_KITTY_KEY", "1")
