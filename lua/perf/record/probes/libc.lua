-- What the standards say of the C library's functions, for when its file does not.
local memo = require "perf.models.memo"

local libc = {}

-- By the result and the parameters: `i` is an int, `u` an unsigned int, `l` a long, `z` a size_t, `p` a pointer, `v`
-- void. The names are those of both glibc and musl.
local PROTOTYPES = {
  ["i"] = "fork getchar getpid getppid gettid pause rand sched_yield",
  ["i i"] = [[close dup epoll_create epoll_create1 fchdir fdatasync fsync inotify_init1 isatty nice putchar raise
    syncfs unshare]],
  ["i ii"] = "dup2 fcntl fcntl64 flock kill listen setns shutdown timerfd_create",
  ["i iii"] = "dup3 socket",
  ["i iiip"] = "epoll_ctl socketpair",
  ["i iiipp"] = "getsockopt",
  ["i iiipu"] = "setsockopt",
  ["i iipp"] = "clock_nanosleep timerfd_settime",
  ["i il"] = "ftruncate ftruncate64",
  ["i ill"] = "posix_fallocate",
  ["i iill"] = "fallocate",
  ["i ip"] = "clock_gettime fputc fstat fstat64 getrlimit getrusage putc setrlimit",
  ["i ipi"] = "openat openat64 unlinkat waitpid",
  ["i ipii"] = "epoll_wait faccessat",
  ["i ipiip"] = "epoll_pwait",
  ["i ipip"] = "renameat wait4",
  ["i ipiup"] = "statx",
  ["i ipp"] = "accept getpeername getsockname pthread_sigmask sigaction sigprocmask",
  ["i ippi"] = "accept4 fstatat fstatat64",
  ["i ipppp"] = "select",
  ["i ipu"] = "bind connect mkdirat",
  ["i iz"] = "ioctl",
  ["i p"] = [[atoi chdir chroot closedir fclose fflush fgetc fileno getc mkstemp pclose pipe printf
    pthread_cond_broadcast pthread_cond_signal pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock
    pthread_rwlock_rdlock pthread_rwlock_unlock pthread_rwlock_wrlock puts remove rmdir scanf sem_post sem_trywait
    sem_wait system unlink unsetenv wait]],
  ["i pi"] = "access open open64 __open_nocancel pipe2",
  ["i pl"] = "truncate",
  ["i pli"] = "fseek fseeko",
  ["i pp"] = [[execv execvp fprintf fputs fscanf gettimeofday link lstat lstat64 nanosleep pthread_cond_wait
    pthread_join rename sem_timedwait sprintf sscanf stat stat64 statfs statvfs strcasecmp strcmp strcoll symlink]],
  ["i ppi"] = "fnmatch setenv",
  ["i ppp"] = "execve pthread_cond_timedwait",
  ["i pppp"] = "getaddrinfo pthread_create",
  ["i pppppp"] = "posix_spawn posix_spawnp",
  ["i ppz"] = "memcmp strncasecmp strncmp",
  ["i pu"] = "chmod creat creat64 mkdir mkfifo",
  ["i puu"] = "chown",
  ["i pz"] = "gethostname mlock munlock munmap",
  ["i pzi"] = "madvise mprotect msync poll",
  ["i pzp"] = "snprintf",
  ["i pzpp"] = "ppoll",
  ["i pzz"] = "posix_memalign",
  ["i u"] = "setgid setuid usleep",
  ["i ui"] = "eventfd",
  ["l ili"] = "lseek lseek64",
  ["l ipi"] = "readv recvmsg sendmsg writev",
  ["l ipz"] = "read write",
  ["l ipzi"] = "recv send",
  ["l ipzl"] = "pread pread64 pwrite pwrite64",
  ["l ppz"] = "readlink",
  ["p p"] = "getenv opendir strdup",
  ["p pp"] = "fopen fopen64 popen realpath",
  ["p pz"] = "realloc",
  ["p pziiil"] = "mmap mmap64",
  ["p z"] = "malloc pvalloc valloc",
  ["p zz"] = "aligned_alloc calloc memalign",
  ["v i"] = "exit _exit",
  ["v p"] = "free",
  ["z p"] = "strlen",
  ["z pzzp"] = "fread fwrite",
}

-- These run none of the program's code, and a thread cannot be cancelled in them. So they end only by returning.
libc.ALLOCATORS = { "malloc", "calloc", "realloc", "reallocarray", "aligned_alloc", "memalign", "posix_memalign",
  "valloc", "pvalloc", "free" }
libc.ALWAYS_RETURN = {
  "mem*", "str*", "stp*", "wcs*", "wmem*", "__mem*", "__str*", "ato[fil]", "atoll", "stat", "stat64", "[fl]stat",
  "[fl]stat64", "statx", "opendir", "closedir", "pthread_create", "pthread_kill", "pthread_mutex_*lock", "sigaction",
  "setenv", "sysconf", "time", "gettimeofday", "gmtime*", "localtime*", "mktime", table.unpack(libc.ALLOCATORS),
}

local prototypes = memo(function(word_size)
  local types, by_name = {
    i = { kind = "signed", size = 4 }, u = { kind = "unsigned", size = 4 }, l = { kind = "signed", size = word_size },
    z = { kind = "unsigned", size = word_size }, p = { kind = "pointer", size = word_size },
    v = { kind = "void", size = 0 },
  }, {}
  for letters, names in pairs(PROTOTYPES) do
    local signature = { result = types[letters:sub(1, 1)], is_c = true }
    for letter in letters:sub(3):gmatch "." do
      signature[#signature + 1] = { kind = types[letter].kind, size = types[letter].size }
    end
    for name in names:gmatch "%S+" do by_name[name] = signature end
  end
  return by_name
end)

---Whether a file is glibc's or musl's, or one of the parts that glibc comes in.
---@param path string
---@return boolean
function libc.is_file(path)
  local stem = path:match "[^/]*$":match "^lib(%l+)[.-]" or path:match "/(ld)%-[^/]*$"
  return stem == "c" or stem == "ld" or stem == "m" or stem == "pthread" or stem == "dl" or stem == "rt"
end

---@param name string
---@param word_size integer
---@return perf.Signature? signature without the parameters' names
function libc.signature(name, word_size)
  return prototypes[word_size][name]
end

return libc
