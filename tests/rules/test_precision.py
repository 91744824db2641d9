import pytest
from marked import only, related_lines, reported, wanted

CASES = {
    "typedefs": """
typedef double wide; // double-arithmetic
using real = wide;
#define ACC double // double-arithmetic
typedef double seconds;
__global__ void k(real *v) { ACC sum = v[0]; v[1] = sum; }
seconds now() { return 0.5; }""",
    "fields": """
struct Body {
  double mass; // double-arithmetic
  double born;
  float x;
};
__global__ void k(Body *b) { b->x *= b->mass; }
double age(Body b) { return b.born; }""",
    "variables": """
__constant__ double weights[4]; // double-arithmetic
__global__ void k(float *v) { v[0] *= weights[1]; }""",
    "in a function": """
__device__ float norm(const float *v) {
  double sum = 0; // double-arithmetic
  sum += v[0] * 0.5f;
  return sum * 0.5;
}
__device__ float length(double2 p) { return p.x; } // double-arithmetic
__device__ int bytes() { return sizeof(double); }""",
    "templates": """
template <class T> __global__ void a(T *v) { v[0] *= 2; } // double-arithmetic
template <class T> __global__ void b(T *v) { v[0] *= 2; } // double-arithmetic
template <class T> __global__ void c(T *v) { v[0] *= 2; }
void run(double *d, float *f) { a<double><<<1, 1>>>(d); b<<<1, 1>>>(d); c<<<1, 1>>>(f); }""",
    "a choice that is off": """
#define SINGLE 1
#if SINGLE
typedef float real;
#else
typedef double real;
#endif
__global__ void k(real *v) { v[0] *= 2; }""",
    "literals": """
#define TAU 6.283 // double-literal
#define HALF_TAU (TAU / 2) // double-literal
constexpr double kScale = 0.25; // double-literal
constexpr float kSmall = 1e-6;
__global__ void k(float *v) {
  v[0] *= TAU * kScale;
  v[1] = v[0] + HALF_TAU;
  v[2] = 1. / v[1]; // double-literal
  if (v[2] < 1e-9) return; // double-literal
  v[3] = pow(v[2], 2.0); // double-literal
  v[4] = v[3] * -M_PI; // double-literal
  v[5] = 1.0 / 3.0;
  v[6] = v[5] * float(0.1) * (float)M_PI * kSmall * 2.f;
  v[7] = powf(v[6], 2.0);
}""",
    "a device lambda": """
void run(float *v, double t) {
  t *= 0.5;
  each([=] __device__(int i) { v[i] *= 0.5; }); // double-literal
}""",
    "formats": """
typedef __nv_fp8_e5m2 byte_t; // fp8-encoding
__global__ void a(unsigned char *q, float v) {
  *q = __nv_cvt_float_to_fp8(v, __NV_SATFINITE, __NV_E4M3); // fp8-encoding
}
__global__ void b(__nv_bfloat16 *v) { v[0] = v[1]; } // bfloat16
__global__ void c(__nv_bfloat16 *v) { v[0] = v[1]; }""",
    "fast math": """
__global__ void k(float *v) {
  v[0] = std::tanh(v[0]); // fast-math
  const float x = fmaxf(-9.f, fminf(v[1], 9.f));
  v[1] = tanhf(x) + expf(x);
  if (isnan(v[2])) v[2] = 0; // fast-math
}""",
}


@pytest.mark.parametrize("code", CASES.values(), ids=CASES)
def test_marked_lines(scan, code):
    assert reported(scan(code), "precision") == wanted(code)


def test_a_typedef_lists_its_uses_in_device_code(scan):
    finding = only(
        scan("typedef double real;\n__global__ void k(real *v) {\n  v[0] *= 2;\n}\nreal t;\n"),
        "double-arithmetic",
    )
    assert related_lines(finding) == [2, 3]
    assert finding.effects == {"metal": "blocked"}
