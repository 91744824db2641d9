"""Budgets of work. Each is far above what real projects hold; past it lies a blind spot."""

#: Bytes in one file.
FILE_BYTES = 16 * 1024 * 1024
#: Bytes in git's index, and in a compile database that the user names.
INDEX_BYTES = 256 * 1024 * 1024
#: Characters in one function or macro that is handed to the parser.
DEFINITION_CHARS = 1024 * 1024
#: Characters of an initializer that are read. Longer ones are tables of data.
INITIALIZER_CHARS = 16 * 1024
#: Levels of brackets, statements, expressions, namespaces or `#if`.
NESTING = 200
#: Characters that the macros in one definition may expand to, and levels of macro within macro.
EXPANSION_CHARS = 1024 * 1024
EXPANSION_DEPTH = 64
#: Steps that the parser may take in one definition, about four a character in ordinary code,
#: and those of them that may go to recovering from errors.
PARSER_STEPS = 2_500_000
RECOVERY_STEPS = 20_000
#: Nodes that the interpreter evaluates in one run. No further instance of a kernel is begun once
#: its instances have taken a quarter of this.
INTERPRETER_STEPS = 36_000
#: Nodes after which host code, or a template whose arguments no launch gives, enters no template.
TEMPLATE_STEPS = 1_000
#: Nodes for a call that is followed only for its result, and has an argument that isn't known.
RESULT_STEPS = 500
#: Callers of one host function, and levels of them, that are read for a launch's arguments.
CALLERS = 48
CALLER_LEVELS = 16
#: Steps and levels of one question about a value, a type or a call, outside the interpreter.
WALK_STEPS = 1_000
WALK_DEPTH = 120
#: The overloads, definitions, types or values of one expression that such a question follows.
ALTERNATIVES = 12
#: The definitions that are read for the uses of one global or field.
READERS = 200
#: The `#if`s that are followed for the macros that one lost branch defines.
MACRO_TESTS = 48
#: The slots of one shared array, used since the last sync, that an access is compared with.
SHARED_WRITES = 64
#: Terms that are worked out in the search for two threads of a launch that disagree on a test.
WITNESS_STEPS = 10_000
#: Calls of wrappers that are followed for the launches of one function.
WRAPPER_CALLS = 20_000
#: Levels of fields and elements within one variable.
FIELDS = 6
#: Declarations in one file.
DEFINITIONS = 200_000
#: Bits in a computed constant.
CONSTANT_BITS = 128
#: The last resort, for a worker that hangs on one file in spite of the budgets above.
FILE_SECONDS = 120
#: The time that git gets to list a checkout, after which its index is read directly.
GIT_SECONDS = 30
#: Bytes in the cache.
CACHE_BYTES = 1024 * 1024 * 1024
