"""The dark and light themes. The command palette also offers the built-in Textual themes.

The background colours have low saturation, so that they remain grey on a 256-colour terminal.
"""

from textual.theme import Theme

DARK_THEME = Theme(
    name="flashmt-dark",
    primary="#7aa2f7",
    secondary="#7dcfcf",
    accent="#e0af68",
    success="#8fcf7a",
    warning="#e0af68",
    error="#f07f8f",
    foreground="#dde1ec",
    background="#1a1b20",
    surface="#24262c",
    panel="#31343d",
    variables={
        "footer-background": "#1a1b20",
        "footer-key-foreground": "#7aa2f7",
        "footer-description-foreground": "#9aa0b5",
        "button-color-foreground": "#1a1b20",
        "block-cursor-foreground": "#1a1b20",
        "scrollbar": "#434753",
        "scrollbar-background": "#1a1b20",
    },
)

LIGHT_THEME = Theme(
    name="flashmt-light",
    dark=False,
    primary="#2f5fc4",
    secondary="#14797d",
    accent="#a15c00",
    success="#2c7a33",
    warning="#a15c00",
    error="#bf3046",
    foreground="#23262f",
    background="#fafafa",
    surface="#efefef",
    panel="#dcdde0",
    variables={
        "footer-background": "#fafafa",
        "footer-key-foreground": "#2f5fc4",
        "footer-description-foreground": "#5b5f6b",
        "button-color-foreground": "#fafafa",
        "block-cursor-foreground": "#fafafa",
        "scrollbar": "#bdbfc5",
        "scrollbar-background": "#fafafa",
    },
)
