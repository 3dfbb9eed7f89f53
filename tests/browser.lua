-- Drives a page in headless Chromium or Firefox, with the key and mouse events that a person causes.
--
--   for name, open in browser.each() do
--     it("sorts in " .. name, function()
--       local page <close> = open(pending, "report.html")
--       page:click "th"
--       assert.equal("main", page:eval "document.querySelector('td').textContent")
--       assert.same({}, page.errors)
--     end)
--   end
--
-- BROWSERS=chromium in the environment leaves Firefox out.
local json = require "dkjson"
local support = require "support"

local browser = {}

local Page = {}

-- `page.errors` lists uncaught exceptions and failed loads.
function Page:__index(key)
  if key == "errors" then return self.driver:errors() end
  return Page[key]
end

-- The value of JavaScript code, or of the promise that it gives.
function Page:eval(code)
  return self.driver:eval(code)
end

-- Waits until what has happened so far is drawn.
function Page:settle()
  self:eval "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done())))"
end

-- Waits until an expression is true, for what a page does in the background.
function Page:await(condition)
  assert(self:eval(([[new Promise(done => {
    const deadline = Date.now() + 20000;
    const poll = () => (%s) ? done(true) : Date.now() > deadline ? done(false) : setTimeout(poll, 20);
    poll();
  })]]):format(condition)), "never true: " .. condition)
end

-- The text that an element shows.
function Page:text(selector)
  return self:eval(("document.querySelector(%s).innerText"):format(json.encode(selector)))
end

-- Loads a file, whose path may end with a #fragment.
function Page:visit(path)
  self.driver:visit("file://" .. (path:find "^/" and "" or support.root .. "/") .. path)
  self:settle()
end

-- A page puts a gesture's last change in its address after a delay. A later timer runs after that one.
function Page:address()
  return self:eval "new Promise(done => setTimeout(() => done(location.hash), 150))"
end

function Page:reload()
  self:address()
  self.driver:reload()
  self:settle()
end

function Page:back()
  self:address()
  self.driver:back()
  self:settle()
end

-- Presses Enter on the link that has the focus, and waits for the page that it leads to.
function Page:follow()
  self.driver:follow { { "keyDown", "Enter" }, { "keyUp", "Enter" } }
  self:settle()
end

-- The middle of the element that a CSS selector finds, once it is in view.
function Page:locate(selector)
  return table.unpack(self:eval(([[{
    const element = document.querySelector(%s);
    element.scrollIntoView({ block: "nearest", inline: "nearest" });
    const box = element.getBoundingClientRect();
    [box.x + box.width / 2, box.y + box.height / 2];
  }]]):format(json.encode(selector))))
end

-- These two take a selector, or x and y.
function Page:hover(x, y)
  if not y then x, y = self:locate(x) end
  self.driver:mouse { { "move", x, y } }
  self:settle()
  return x, y
end

function Page:click(x, y)
  if not y then x, y = self:locate(x) end
  self.driver:mouse { { "move", x, y }, { "down", x, y }, { "up", x, y } }
  self:settle()
end

function Page:drag(x, y, to_x, to_y)
  self.driver:mouse {
    { "move", x, y }, { "down", x, y }, { "move", (x + to_x) / 2, (y + to_y) / 2 }, { "move", to_x, to_y },
    { "up", to_x, to_y },
  }
  self:settle()
end

function Page:wheel(x, y, down)
  self.driver:wheel(x, y, down)
  self:settle()
end

-- Two fingers on either side of a point, which start and end this far apart.
function Page:pinch(x, y, apart, then_apart)
  self.driver:touch(y, { x - apart / 2, x + apart / 2 }, { x - then_apart / 2, x + then_apart / 2 })
  self:settle()
end

-- Calls a function while "Shift", "Control" or "Alt" is down.
function Page:holding(modifier, action)
  self.driver:keys { { "keyDown", modifier } }
  action()
  self.driver:keys { { "keyUp", modifier } }
end

-- Presses keys one after another, such as "w", "Escape" or "Shift+Tab".
function Page:press(...)
  local events = {}
  for _, chord in ipairs { ... } do
    local modifier, key = chord:match "^(%a+)%+(.+)$"
    if modifier then table.insert(events, { "keyDown", modifier }) end
    table.insert(events, { "keyDown", key or chord })
    table.insert(events, { "keyUp", key or chord })
    if modifier then table.insert(events, { "keyUp", modifier }) end
  end
  self.driver:keys(events)
  self:settle()
end

-- Types into what has the focus, key by key.
function Page:type(text)
  local keys = {}
  for character in text:gmatch(utf8.charpattern) do keys[#keys + 1] = character end
  self:press(table.unpack(keys))
end

-- "light" or "dark"
function Page:theme(name)
  self.driver:theme(name)
  self:settle()
end

function Page:resize(width, height)
  self.driver:resize(width, height)
  self:settle()
end

function Page:screenshot(path)
  local encoded = support.write(support.scratch() .. "/screenshot", self.driver:screenshot())
  support.write(path, support.must({ "base64", "-d", encoded }).stdout)
end

function Page:close()
  self.driver:visit "about:blank"
end
Page.__close = Page.close

-- A browser is slow to start, so each is started once, and shows one page at a time until the specs end.
local drivers = {}

local function open(name, pending, path, width, height)
  local Driver = require("browser." .. name)
  support.need(pending, Driver.PROGRAM)
  drivers[name] = drivers[name] or Driver.start()
  local page = setmetatable({ driver = drivers[name] }, Page)
  page.driver:visit "about:blank"
  page.driver:forget_errors()
  page.driver:theme "light"
  page.driver:resize(width or 1280, height or 900)
  page:visit(path)
  return page
end

-- The function that shows a file in this browser, or skips the spec if there is none. It takes busted's `pending`, the
-- path, and the window's width and height.
function browser.opener(name)
  return function(...) return open(name, ...) end
end

browser.open = browser.opener "chromium"

-- Iterates over the browsers: each one's name, and its function like `browser.open`.
function browser.each()
  local names = (os.getenv "BROWSERS" or "chromium firefox"):gmatch "%l+"
  return function()
    local name = names()
    return name, browser.opener(name)
  end
end

return browser
