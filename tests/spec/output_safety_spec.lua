local support = require "support"

local WRITE = [[perfscript --eval 'print "new"' ]]

local function sh(command, folder)
  return support.sh(("umask 022; PATH=%s:$PATH; %s"):format(support.quote(support.build), command), folder)
end

describe("root's output", function()
  local folder

  local function in_folder(command) return sh(command, folder) end

  local function as_root(name, test)
    it(name, function()
      if support.must("id -u").stdout ~= "0\n" then return pending "needs root" end
      folder = support.scratch()
      support.must("mkdir private theirs; echo precious >private/conf; chown 65534 theirs", folder)
      test()
    end)
  end

  local function plant(target, name)
    support.must(("ln -s %s %s; chown -h 65534 %s"):format(target, name, name), folder)
  end

  as_root("does not go through another user's link, at any place in the path", function()
    plant("../private/conf", "theirs/file")
    plant("../private/missing", "theirs/dangling")
    plant(folder .. "/private", "theirs/folder")
    plant("/dev/null", "theirs/device")
    plant("/proc/self/fd/3", "theirs/descriptor")
    support.must("ln -s theirs/file own", folder)
    for _, path in ipairs {
      "theirs/file", "theirs/dangling", "theirs/folder/conf", "theirs/folder/new", "theirs/device", "theirs/descriptor",
      "own",
    } do
      local result = in_folder(WRITE .. "3<private/conf -o " .. path)
      assert.equal(1, result.status, path)
      assert.matches("a link that another user %(uid 65534%) made", result.stderr)
    end
    local site = in_folder("perfscript report -o theirs/folder/a/b " .. support.data "recordings/spin-pipe.data")
    assert.matches("another user", site.stderr)
    assert.equal("conf\nprecious\n", in_folder("ls -A private; cat private/conf").stdout)
  end)

  as_root("follows another user's link within that user's folders", function()
    plant("kept", "theirs/latest")
    assert.equal("new\n", in_folder(WRITE .. "-o theirs/latest; test -L theirs/latest && cat theirs/kept").stdout)
  end)

  as_root("is not handed to one who planted a FIFO, or a file in a public folder", function()
    support.must("mkfifo theirs/fifo; mkdir -m 1777 public; touch public/out; chown 65534 theirs/* public/*", folder)
    for _, path in ipairs { "theirs/fifo", "public/out" } do
      assert.matches("belongs to another user", in_folder(WRITE .. "-o " .. path).stderr)
    end
  end)

  as_root("keeps the owner and mode of the file that it replaces", function()
    support.must("echo old >out; chown 65534:65533 out; chmod 640 out", folder)
    assert.equal("65534:65533 640\nnew\n", in_folder(WRITE .. "-o out; stat -c '%u:%g %a' out; cat out").stdout)
  end)

  as_root("keeps them also without the right to change owners", function()
    support.must("echo a longer old text >out; chown 65534:65533 out; chmod 666 out", folder)
    local command = "setpriv --bounding-set -chown " .. WRITE .. "-o out; stat -c '%u:%g %a' out; cat out; ls -A"
    assert.equal("65534:65533 666\nnew\nout\nprivate\ntheirs\n", in_folder(command).stdout)
  end)

  as_root("belongs to the user who called sudo, folders included", function()
    local result = in_folder(([[export SUDO_UID=1234 SUDO_GID=5678; %s -o out; %s -o private/conf
      perfscript report -s count-by-comm -o a/site %s >/dev/null
      find out a -printf '%%U:%%G\n' | sort -u; stat -c %%u private/conf]]):format(
      WRITE, WRITE, support.data "recordings/spin-pipe.data"))
    assert.equal("1234:5678\n0\n", result.stdout)
  end)
end)

describe("the output", function()
  it("goes through the user's own links, and to open descriptors", function()
    local result = sh("ln -s real link; " .. WRITE .. "-o link; test -L link && cat real; "
      .. WRITE .. "-o /dev/fd/3 3>&1 | cat; ln -s loop loop; " .. WRITE .. "-o loop", support.scratch())
    assert.equal("new\nnew\n", result.stdout)
    assert.matches("loop: Too many levels", result.stderr)
  end)

  for _, packer in ipairs { "gzip", "xz", "zstd" } do
    it("never replaces a recording that is compressed with " .. packer, function()
      support.need(pending, packer)
      local command = ("%s <%s >kept; %s -o kept"):format(packer, support.data "recordings/system-sched.data", WRITE)
      assert.matches("kept is a recording", sh(command, support.scratch()).stderr)
    end)
  end

  it("leaves no temporary file after a forced stop", function()
    local result = sh([[perfscript --eval 'assert(perf.context().output_path) io.open("ready", "w") while true do end' \
      -o out & p=$!; until [ -e ready ]; do sleep 0.05; done
      (while kill $p 2>/dev/null; do sleep 0.2; done) & wait $p; ls -A]], support.scratch())
    assert.equal("ready\n", result.stdout)
  end)

  it("is written when a signal comes twice, as from timeout", function()
    local twice = [[io.popen("read _; p=" .. io.open "/proc/thread-self/stat":read "n"
      .. "; kill $p; sleep 0.01; kill $p", "w"):close()]]
    assert.equal("survived\n", support.lua(twice .. ' print "survived"'))
  end)
end)
