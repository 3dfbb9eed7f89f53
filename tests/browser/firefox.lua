-- Headless Firefox, over its Marionette protocol on a loopback port of its own choice.
local json = require "dkjson"
local KEYS = require "browser.keys"
local support = require "support"

local Firefox = { PROGRAM = "firefox-esr" }
Firefox.__index = Firefox

-- Marionette itself turns off updates, telemetry and the like. Without DNS, what is left reaches no host.
local PREFERENCES = [[
user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.trr.mode", 5);
user_pref("network.proxy.type", 0);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("browser.sessionhistory.max_total_viewers", 0);
user_pref("dom.ipc.processPrelaunch.enabled", false);
user_pref("general.smoothScroll", false);
]]

-- Lua has no sockets, so bash carries the bytes.
local LAUNCHER = [[
exec 4<requests
HOME=$PWD timeout 1800 firefox-esr --headless --marionette --remote-allow-system-access --profile . >log 2>&1 &
firefox=$!
until [ -s MarionetteActivePort ]; do kill -0 $firefox || exit; sleep 0.1; done
exec 3<>"/dev/tcp/127.0.0.1/$(cat MarionetteActivePort)"
{ cat <&4 >&3; kill $firefox; } >/dev/null 2>&1 &
cat <&3
wait $firefox
]]

local MOUSE_EVENTS = { move = "pointerMove", down = "pointerDown", up = "pointerUp" }

function Firefox:receive()
  local length = assert(self.replies:read "n", "Firefox has gone")
  return json.decode(self.replies:read(length + 1):sub(2))
end

function Firefox:send(command, parameters)
  self.id = self.id + 1
  local text = json.encode { 0, self.id, command, parameters or setmetatable({}, { __jsontype = "object" }) }
  assert(self.requests:write(#text, ":", text)):flush()
end

function Firefox:call(command, parameters)
  self:send(command, parameters)
  local reply = self:receive()
  assert(not reply[3], reply[3] and reply[3].message)
  return reply[4] and reply[4].value
end

function Firefox:eval(code)
  return self:call("WebDriver:ExecuteScript", { script = "return window.eval(arguments[0])", args = { code } })
end

-- Runs code in the browser's own window, not in the page.
function Firefox:in_browser(script, ...)
  self:call("Marionette:SetContext", { value = "chrome" })
  local value = self:call("WebDriver:ExecuteScript", { script = script, args = { ... } })
  self:call("Marionette:SetContext", { value = "content" })
  return value
end

function Firefox:errors()
  return self:in_browser [[
    return Services.console.getMessageArray()
      .filter(entry => entry instanceof Ci.nsIScriptError && entry.flags === Ci.nsIScriptError.errorFlag)
      .filter(entry => /^(file|blob):/.test(entry.sourceName)).map(entry => entry.message)]]
end

function Firefox:forget_errors()
  self:in_browser "Services.console.reset()"
end

-- A move to where the mouse was in the last page would not be sent, so that place is forgotten.
function Firefox:visit(url)
  self:call "WebDriver:ReleaseActions"
  self:call("WebDriver:Navigate", { url = url })
end

function Firefox:reload()
  self:call "WebDriver:Refresh"
end

function Firefox:back()
  self:call "WebDriver:Back"
end

function Firefox:perform(...)
  self:call("WebDriver:PerformActions", { actions = { ... } })
end

local function pointer(id, pointer_type, steps)
  local actions = {}
  for i, step in ipairs(steps) do
    actions[i] = { type = MOUSE_EVENTS[step[1]], x = math.floor(step[2]), y = math.floor(step[3]), button = 0 }
  end
  return { type = "pointer", id = id, parameters = { pointerType = pointer_type }, actions = actions }
end

function Firefox:mouse(steps)
  self:perform(pointer("mouse", "mouse", steps))
end

function Firefox:wheel(x, y, down)
  local scroll = { type = "scroll", x = math.floor(x), y = math.floor(y), deltaX = 0, deltaY = down }
  self:perform { type = "wheel", id = "wheel", actions = { scroll } }
end

function Firefox:touch(y, from, to)
  local function finger(n)
    return pointer("finger" .. n, "touch",
      { { "move", from[n], y }, { "down", from[n], y }, { "move", to[n], y }, { "up", to[n], y } })
  end
  self:perform(finger(1), finger(2))
end

function Firefox:keys(events)
  local actions = {}
  for i, event in ipairs(events) do
    local kind, key = table.unpack(event)
    actions[i] = { type = kind, value = KEYS[key] and KEYS[key][2] or key }
  end
  self:perform { type = "key", id = "keyboard", actions = actions }
end

function Firefox:follow(key_events)
  local target = self:eval "document.activeElement.href"
  self:keys(key_events)
  local deadline = os.time() + 20
  repeat
    assert(os.time() < deadline, "never arrived at " .. target)
    local answered, place = pcall(self.eval, self, "document.readyState === 'complete' && location.href")
  until answered and place == target
end

function Firefox:theme(name)
  self:in_browser('Services.prefs.setIntPref("layout.css.prefers-color-scheme.content-override", arguments[0])',
    name == "dark" and 0 or 1)
end

-- A window has a least width, and bars of its own, so it is the page's frame that gets the size.
function Firefox:resize(width, height)
  self:in_browser([[
    const { style } = gBrowser.selectedBrowser;
    style.minWidth = style.maxWidth = arguments[0] + "px";
    style.minHeight = style.maxHeight = arguments[1] + "px";]], width, height)
end

function Firefox:screenshot()
  return self:call("WebDriver:TakeScreenshot", { full = false })
end

function Firefox:__gc()
  self:send("Marionette:Quit", { flags = { "eForceQuit" } })
  self.replies:read "a"
  self.requests:close()
  self.replies:close()
end

function Firefox.start()
  local folder = support.scratch()
  support.write(folder .. "/user.js", PREFERENCES)
  support.must("mkfifo requests", folder)
  local replies = assert(io.popen(("cd %s && MOZ_HEADLESS_WIDTH=1920 MOZ_HEADLESS_HEIGHT=1600 exec bash -c %s"):format(
    support.quote(folder), support.quote(LAUNCHER))))
  local requests = assert(io.open(folder .. "/requests", "w"))
  local self = setmetatable({ id = 0, replies = replies, requests = requests }, Firefox)
  self:receive() -- its greeting
  self:call "WebDriver:NewSession"
  self:call("WebDriver:SetWindowRect", { width = 1920, height = 1600 })
  return self
end

return Firefox
