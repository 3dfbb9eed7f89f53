-- The files in lua/perf/assets, as parts of a page that needs no other file.
local asset = {}

local folder = select(2, ...):match "^.*/" .. "assets/"

---@param name string
---@return string
function asset.read(name)
  local file <close> = assert(io.open(folder .. name, "rb"))
  return file:read "a"
end

local function resolve(importer, relative)
  return (importer:match "^.*/" .. relative):gsub("/%./", "/"):gsub("[^/]+/%.%./", "")
end

-- gsub for a pattern that begins with `start`, and several times as fast.
local function replace(text, start, rest, replacement)
  local parts, from, at = {}, 1, text:find(start, 1, true)
  while at do
    local found = { text:find("^" .. rest, at + #start) }
    if found[1] then
      parts[#parts + 1] = text:sub(from, at - 1) .. replacement(table.unpack(found, 3))
      from = found[2] + 1
    end
    at = text:find(start, math.max(from, at + 1), true)
  end
  return table.concat(parts) .. text:sub(from)
end

-- Appends a module after those that it imports. It becomes a function that returns its exports, and runs once in a
-- page, however many widgets bring it along.
local function link(name, parts, linked)
  if linked[name] then return end
  linked[name] = true
  local exports = {}
  local source = replace("\n" .. asset.read(name), "\nimport ", '(%b{}) from "(.-)";', function(names, relative)
    local imported = resolve(name, relative)
    link(imported, parts, linked)
    return ('\nconst %s = modules["%s"];'):format(names, imported)
  end)
  source = replace(source, "\nexport ", "([%l ]+ )([%w_]+)([ (])", function(keywords, exported, after)
    exports[#exports + 1] = exported
    return "\n" .. keywords .. exported .. after
  end)
  parts[#parts + 1] = ('modules["%s"] ??= (() => {%sreturn { %s };\n})();\n'):format(
    name, source, table.concat(exports, ", "))
end

---A <script> element that calls the `start` of an ES module with the element around it. Modules may use
---`import { a, b } from "./file.js";` and `export` before a function, class or constant, and no other form.
---@param name string such as "timeline/main.js"
---@return string
function asset.script(name)
  local parts = {}
  link(name, parts, {})
  return ('<script>"use strict";\n{\nconst modules = globalThis.perfscriptModules ??= {};\n%s'
    .. 'modules["%s"].start(document.currentScript.parentElement);\n}\n</script>\n'):format(table.concat(parts), name)
end

return asset
