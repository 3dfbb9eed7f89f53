-- Headless Chromium, over its DevTools pipe.
local json = require "dkjson"
local KEYS = require "browser.keys"
local support = require "support"

local Chromium = { PROGRAM = "chromium" }
Chromium.__index = Chromium

local FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
  .. "--disable-component-update --disable-sync --disable-dev-shm-usage --remote-debugging-pipe "
  .. "--disable-features=BackForwardCache --host-resolver-rules='MAP * ~NOTFOUND'"
local MODIFIERS = { Alt = 1, Control = 2, Shift = 8 }
local MOUSE_EVENTS = { move = "mouseMoved", down = "mousePressed", up = "mouseReleased" }

function Chromium:receive()
  local bytes = {}
  while true do
    local byte = assert(self.replies:read(1), "Chromium has gone")
    if byte == "\0" then break end
    bytes[#bytes + 1] = byte
  end
  local message = json.decode(table.concat(bytes))
  if message.method == "Page.loadEventFired" or message.method == "Page.navigatedWithinDocument" then
    self.arrived = true
  elseif message.method == "Runtime.exceptionThrown" then
    local details = message.params.exceptionDetails
    table.insert(self.failures, details.exception and details.exception.description or details.text)
  elseif message.method == "Log.entryAdded" and message.params.entry.level == "error" then
    table.insert(self.failures, message.params.entry.text)
  elseif message.method == "Page.javascriptDialogOpening" then
    error("the page opened a dialog: " .. message.params.message)
  end
  return message
end

function Chromium:send(method, params, session)
  self.id = self.id + 1
  assert(self.requests:write(json.encode { id = self.id, method = method, params = params, sessionId = session }, "\0"))
  self.requests:flush()
end

function Chromium:call(method, params)
  self:send(method, params, self.session)
  while true do
    local message = self:receive()
    if message.id == self.id then return assert(message.result, message.error and message.error.message) end
  end
end

function Chromium:eval(code)
  local reply = self:call("Runtime.evaluate", { expression = code, returnByValue = true, awaitPromise = true })
  assert(not reply.exceptionDetails, reply.result.description)
  return reply.result.value
end

function Chromium:errors()
  return self.failures
end

function Chromium:forget_errors()
  self.failures = {}
end

function Chromium:navigate(method, params)
  self.arrived = false
  local reply = self:call(method, params)
  assert(not reply.errorText, reply.errorText)
  while not self.arrived do self:receive() end
end

function Chromium:visit(url)
  self:navigate("Page.navigate", { url = url })
end

function Chromium:reload()
  self:navigate "Page.reload"
end

function Chromium:back()
  local history = self:call "Page.getNavigationHistory"
  self:navigate("Page.navigateToHistoryEntry", { entryId = history.entries[history.currentIndex].id })
end

function Chromium:follow(key_events)
  self.arrived = false
  self:keys(key_events)
  while not self.arrived do self:receive() end
end

function Chromium:mouse(steps)
  local button = "none"
  for _, step in ipairs(steps) do
    local kind, x, y = table.unpack(step)
    if kind == "down" then button = "left" end
    self:call("Input.dispatchMouseEvent", {
      type = MOUSE_EVENTS[kind], x = x, y = y, button = button, clickCount = kind == "move" and 0 or 1,
      modifiers = self.modifiers,
    })
  end
end

function Chromium:wheel(x, y, down)
  self:call("Input.dispatchMouseEvent",
    { type = "mouseWheel", x = x, y = y, deltaX = 0, deltaY = down, modifiers = self.modifiers })
end

function Chromium:touch(y, from, to)
  local function fingers(xs) return { { x = xs[1], y = y, id = 1 }, { x = xs[2], y = y, id = 2 } } end
  self:call("Input.dispatchTouchEvent", { type = "touchStart", touchPoints = fingers(from) })
  self:call("Input.dispatchTouchEvent", { type = "touchMove", touchPoints = fingers(to) })
  self:call("Input.dispatchTouchEvent", { type = "touchEnd", touchPoints = {} })
end

function Chromium:keys(events)
  for _, event in ipairs(events) do
    local kind, key = table.unpack(event)
    if MODIFIERS[key] then self.modifiers = self.modifiers ~ MODIFIERS[key] end
    local types = kind == "keyDown" and self.modifiers & ~MODIFIERS.Shift == 0
    local text = key == "Enter" and "\r" or not KEYS[key] and key
    self:call("Input.dispatchKeyEvent", {
      type = kind, key = key, text = types and text or nil, modifiers = self.modifiers,
      windowsVirtualKeyCode = KEYS[key] and KEYS[key][1] or key:find "^[%w ]$" and key:upper():byte() or 0,
    })
  end
end

function Chromium:theme(name)
  self:call("Emulation.setEmulatedMedia", { features = { { name = "prefers-color-scheme", value = name } } })
end

function Chromium:resize(width, height)
  self:call("Emulation.setDeviceMetricsOverride",
    { width = width, height = height, deviceScaleFactor = 1, mobile = false })
end

function Chromium:screenshot()
  return self:call("Page.captureScreenshot").data
end

function Chromium:__gc()
  self:send "Browser.close"
  self.requests:close()
  self.replies:read "a"
  self.replies:close()
end

function Chromium.start()
  local folder = support.scratch()
  support.must("mkfifo requests", folder)
  local sandbox = support.must("id -u").stdout == "0\n" and "--no-sandbox" or "" -- root cannot have one
  local replies = assert(io.popen(("cd %s && exec timeout 1800 chromium %s %s --user-data-dir=profile %s"):format(
    support.quote(folder), FLAGS, sandbox, "3<requests 4>&1 >log 2>&1")))
  local requests = assert(io.open(folder .. "/requests", "w"))
  local self = setmetatable({ id = 0, modifiers = 0, failures = {}, replies = replies, requests = requests }, Chromium)
  local target = self:call("Target.createTarget", { url = "about:blank" }).targetId
  self.session = self:call("Target.attachToTarget", { targetId = target, flatten = true }).sessionId
  for _, domain in ipairs { "Page", "Runtime", "Log" } do self:call(domain .. ".enable") end
  return self
end

return Chromium
