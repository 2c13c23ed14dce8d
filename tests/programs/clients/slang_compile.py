"""slang_compile.py ARGUMENTS: runs SlangPy's copy of the Slang compiler as `slangc`, with the code on stdout."""

import ctypes
import sys
from importlib.metadata import files


def main() -> None:
    [path] = (file.locate() for file in files("slangpy") or [] if file.name.startswith("libslang-compiler."))
    slang = ctypes.CDLL(str(path))
    for function in (slang.spCreateSession, slang.spCreateCompileRequest, slang.spGetCompileRequestCode):
        function.restype = ctypes.c_void_p
    slang.spGetDiagnosticOutput.restype = ctypes.c_char_p
    request = ctypes.c_void_p(slang.spCreateCompileRequest(ctypes.c_void_p(slang.spCreateSession(None))))
    arguments = (ctypes.c_char_p * len(sys.argv[1:]))(*map(str.encode, sys.argv[1:]))
    if slang.spProcessCommandLineArguments(request, arguments, len(arguments)) < 0 or slang.spCompile(request) < 0:
        sys.exit(slang.spGetDiagnosticOutput(request).decode())
    size = ctypes.c_size_t()
    sys.stdout.buffer.write(ctypes.string_at(slang.spGetCompileRequestCode(request, ctypes.byref(size)), size.value))


if __name__ == "__main__":
    main()
