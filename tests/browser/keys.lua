-- The keys that have names: each one's code for Chromium, and its character in WebDriver.
return {
  Backspace = { 8, "\u{e003}" },
  Tab = { 9, "\u{e004}" },
  Enter = { 13, "\u{e006}" },
  Shift = { 16, "\u{e008}" },
  Control = { 17, "\u{e009}" },
  Alt = { 18, "\u{e00a}" },
  Escape = { 27, "\u{e00c}" },
  PageUp = { 33, "\u{e00e}" },
  PageDown = { 34, "\u{e00f}" },
  End = { 35, "\u{e010}" },
  Home = { 36, "\u{e011}" },
  ArrowLeft = { 37, "\u{e012}" },
  ArrowUp = { 38, "\u{e013}" },
  ArrowRight = { 39, "\u{e014}" },
  ArrowDown = { 40, "\u{e015}" },
  Delete = { 46, "\u{e017}" },
}
