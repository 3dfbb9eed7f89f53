-- Names that are not in a plain file's symbol table.
local addresses = require "tests.addresses"
local support = require "tests.support"

local mmap, names, BASE = addresses.mmap, addresses.names, addresses.BASE

local function built(name, source, commands)
  local folder = support.scratch()
  support.write(folder .. "/" .. name, source)
  support.must(commands, folder)
  return folder
end

describe("a stripped Go program", function()
  local SOURCE = [[
package main
var sink int
func inner(n int) { sink = sink*n + 1 }
func outer(n int) {
  inner(n)
}
//go:noinline
func work(n int) {
  outer(n)
}
func main() { work(sink) }
]]

  for _, mode in ipairs { "exe", "pie" } do
    it("has its names, inlined calls and lines, as " .. mode, function()
      support.need(pending, "go", "objcopy")
      local folder = built("main.go", SOURCE,
        ("CGO_ENABLED=0 go build -trimpath -buildmode=%s -o whole main.go && objcopy -S whole app"):format(mode))
      local app, start = folder .. "/app", addresses.of(folder .. "/whole", "main.work")
      local about = { mmap { path = app } }
      for offset = 0, 31 do about[#about + 1] = start + offset end
      local found, seen = addresses.describe(about), {}
      for _, sample in ipairs(found) do seen[table.concat(sample.places, ", "):gsub("%S*/", "")] = true end
      assert.equal("main.work", found[1].name)
      assert.is_true(seen["main.inner main.go:3, main.outer main.go:5, main.work main.go:9"])
      local row = support.report("symbols", addresses.recording(about)).binaries[1]
      assert.same({ "gopclntab", true }, { row.names, row.lines })
    end)
  end
end)

describe("a library in an archive", function()
  -- See PKWARE's APPNOTE.TXT. As zipalign does, this pads each header so that its content starts a page.
  local function zip(members)
    local body, directory, offsets = "", "", {}
    for i, content in ipairs(members) do
      local name = ("lib/%d.so"):format(i)
      local padding = -(#body + 30 + #name) % 4096
      local shared = ("<I2I2I2I4I4I4I4I2"):pack(10, 0, 0, 0, 0, #content, #content, #name)
      directory = directory .. "PK\1\2\0\0" .. shared .. ("<c12I4"):pack("", #body) .. name
      body = body .. "PK\3\4" .. shared .. ("<I2"):pack(padding) .. name .. ("\0"):rep(padding)
      offsets[i], body = #body, body .. content
    end
    return body .. directory .. ("<c8I2I2I4I4s2"):pack("PK\5\6", #members, #members, #directory, #body, "note"), offsets
  end

  it("is told from the others by its mapping's offset", function()
    local folder = built("lib.c", "int NAME(void) { return 1; }",
      "cc -shared -DNAME=first -o first lib.c && cc -shared -DNAME=second -o second lib.c")
    local bytes, offsets = zip { support.read(folder .. "/first"), support.read(folder .. "/second") }
    local path, about = support.write(folder .. "/base.apk", bytes), {}
    for i, name in ipairs { "first", "second" } do
      about[i] = mmap { path = path, start = BASE + (i << 24), size = 1 << 20, offset = offsets[i] }
      about[i + 2] = addresses.of(folder .. "/" .. name, name) + (i << 24)
    end
    assert.same({ { "first", "second" }, "" }, { names(about) })
  end)
end)

describe("code in anonymous memory", function()
  local HUGE, LIBRARY = 2 << 20, BASE + (1 << 30)
  local path, offset

  lazy_setup(function()
    local folder = built("app.c", [[__asm__(".text; .skip 5 << 20; hot: .skip 5 << 20"); int main(void) {}]],
      "cc -o app app.c && cp app lib")
    path, offset = folder .. "/app", addresses.of(folder .. "/app", "hot") - BASE
  end)

  local function anonymous(start, size) return mmap { path = "//anon", start = start, size = size } end

  it("keeps its names where it replaced the program's own", function()
    assert.same({ "hot" }, (names { mmap { path = path }, anonymous(BASE + offset & ~4095, 8192), BASE + offset }))
  end)

  it("keeps a library's only in huge pages, since a JIT may have come after it", function()
    local function covering(size)
      return (names { mmap { path = path }, mmap { path = path:gsub("app$", "lib"), start = LIBRARY },
        anonymous(LIBRARY + 2 * HUGE, size), LIBRARY + offset })
    end
    assert.same({ { "hot" }, { "?" } }, { covering(HUGE), covering(HUGE - 4096) })
  end)

  it("has names where it lies between two pieces of a running program", function()
    local function with_tail(at)
      return (names { mmap { path = path, size = HUGE }, anonymous(BASE + HUGE, 2 * HUGE),
        mmap { path = path, start = BASE + 3 * HUGE, offset = at }, BASE + offset })
    end
    assert.same({ { "hot" }, { "?" } }, { with_tail(3 * HUGE), with_tail(HUGE) })
  end)
end)

describe("a C++ name", function()
  local function shown(name)
    local path = built("a.s", (".text\n%s: .skip 8\n"):format(name), "cc -shared -o a.so a.s") .. "/a.so"
    return names { mmap { path = path }, addresses.of(path, name) }[1]
  end

  it("is demangled although it is long", function()
    assert.equal("f<" .. ("Argument"):rep(500, ", ") .. ">", shown("_Z1fI" .. ("8Argument"):rep(500) .. "Evv"))
  end)

  it("stays as it is if it is too long, too deep, or stands for too much", function()
    local doubling = { "_Z1fI1AIiiE" }
    for digit in ("123456789ABCDEFGHIJKLMNOPQRSTUVWXY"):gmatch "." do
      doubling[#doubling + 1] = ("S0_IS%s_S%s_E"):format(digit, digit)
    end
    for _, name in ipairs { "_Z1fI" .. ("8Argument"):rep(8000) .. "Evv", "_Z1fI" .. ("P"):rep(65000) .. "iEvv",
      table.concat(doubling) .. "Evv" } do
      assert.is_true(name == shown(name))
    end
  end)
end)

describe("a package of split DWARF", function()
  it("gives inlined functions, or symbols.lua says why not", function()
    support.need(pending, "dwp")
    local folder = built("app.c", [[
      volatile long sink;
      static inline __attribute__((always_inline)) void inner(void) { sink++; }
      void work(void) { inner(); }
      int main(void) {}]], "cc -O1 -gdwarf-4 -gsplit-dwarf -c app.c && cc -o app app.o && dwp -e app && rm app.dwo")
    local about = { mmap { path = folder .. "/app" }, addresses.of(folder .. "/app", "work") }
    local advice = support.report("symbols", addresses.recording(about)).advice[1]
    if advice then return assert.matches("app.dwp has its inlined functions.*0%.191", advice.advice) end
    assert.matches("^inner ", addresses.describe(about)[1].places[1])
  end)
end)
