"""Which root causes the one screen shows, and how."""

from commandline import CLEAN, HAZARD, commit, output, project, run

BLAS = """\
void open(cublasHandle_t *h) { cublasCreate(h); }
void scale(cublasHandle_t h, float *x, float a) { cublasSscal(h, 64, &a, x, 1); }
"""


def test_a_library_is_shown_at_its_work(tmp_path):
    text = output("scan", project(tmp_path, {"a.cu": BLAS}))
    assert "a.cu:2  library-call" in text
    assert "`cublasSscal` is part of cuBLAS." in text


def test_one_rule_does_not_fill_the_screen(tmp_path):
    tiles = "".join(f"__global__ void k{n}() {{ __shared__ int t[512]; }}\n" for n in range(6))
    text = output("scan", project(tmp_path, {"a.cu": tiles + BLAS}))
    assert (text.count("  shared-memory  "), text.count("  library-call  ")) == (4, 1)


def test_a_fix_for_one_of_several_targets_names_it(tmp_path):
    project(tmp_path, {"a.cu": "__global__ void k() { __shared__ int t[512]; }\n"})
    assert "sycl: Use a `local_accessor`" in output("scan", tmp_path)
    assert "sycl: Use" not in output("scan", tmp_path, "--target=sycl")


def test_a_scope_that_leaves_out_every_kernel_is_warned_of(tmp_path):
    project(tmp_path, {"src/a.cu": CLEAN})
    assert "every kernel" in run("scan", tmp_path, "--exclude=*.cu").stderr
    assert not run("scan", tmp_path, "--include=src/").stderr


def test_a_word_of_a_rule_suggests_it():
    assert "Did you mean `ballot-truncated`?" in run("explain", "ballot").stderr


def said(*args):
    return " ".join(output(*args).split())


def test_code_outside_the_scope_is_not_called_nothing_to_port(tmp_path):
    project(tmp_path, {"src/a.cu": CLEAN})
    for command in ("scan", "memo"):
        text = said(command, tmp_path, "--exclude=*.cu")
        assert "outside the scope" in text
        assert "nothing to port" not in text


def test_the_note_on_unified_memory_leaves_out_zeros(tmp_path):
    text = said("scan", project(tmp_path, {"a.cu": CLEAN}))
    assert "With unified memory, 1 of 1 kernel stays correct and fast as it is." in text


def test_many_doubles_are_one_decision(tmp_path):
    code = "".join(f"__global__ void k{n}(double *v) {{ v[0] *= v[{n}]; }}\n" for n in range(12))
    text = said("scan", project(tmp_path, {"a.cu": code}))
    assert "metal: All of the blocked root causes are doubles, and take one decision" in text
    assert text.count("one decision") == 1
    assert "one decision" in said("memo", tmp_path, "--hardware=apple")


def test_weeks_are_compared_only_with_a_baseline_of_the_same_folder(tmp_path):
    root = commit(project(tmp_path / "repo", {"a/a.cu": HAZARD, "b/b.cu": CLEAN}))
    baseline = tmp_path / "known.json"
    output("scan", root, "--write-baseline", baseline)
    assert "Tuned weeks: hip unchanged" in said("scan", root, "--baseline", baseline)
    assert "Tuned weeks" not in said("scan", root / "a", "--baseline", baseline)


def test_a_copy_back_names_the_kernels_that_use_its_buffer(scan):
    host = "void run(int *d, int *h) { fill<<<1, 1>>>(d);"
    host += "cudaMemcpy(h, d, 64, cudaMemcpyDeviceToHost); }"
    (copy,) = (f for f in scan(CLEAN + host).findings if f.rule == "staged-copy")
    assert copy.message.endswith("back to the host; its buffer is used by `fill`.")
