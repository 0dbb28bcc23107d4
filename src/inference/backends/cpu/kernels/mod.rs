//! The arithmetic behind our operators, written so that the compiler can vectorise it.
//!
//! Sums have a fixed order, and fused multiply-adds are explicit, so every instruction set gives the
//! same results.

pub mod attention;
pub mod key_values;
pub mod product;
pub mod rows;
pub mod tiled_attention;

/// The variable is for benchmarks, which measure what a processor with AVX2 alone would do.
#[cfg(target_arch = "x86_64")]
pub fn has_avx512() -> bool {
    static HAS_IT: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        let is_allowed = std::env::var_os("GNER_PIPE_NO_AVX512").is_none_or(|value| value != "1");
        is_allowed && is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vl")
    });
    *HAS_IT
}

pub const LANES: usize = 8;
pub type Lanes = [f32; LANES];

#[inline(always)]
pub fn lanes(value: impl Fn(usize) -> f32) -> Lanes {
    [value(0), value(1), value(2), value(3), value(4), value(5), value(6), value(7)]
}

/// Prefetches the start of `values` into the L2 cache.
#[inline(always)]
pub fn prefetch<T>(values: &[T]) {
    let _address = values.as_ptr().cast::<i8>();
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has it, and it reads nothing.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_address);
    }
}

/// Defines a function that is compiled again for AVX2 and for AVX-512, and picks the version at run time.
macro_rules! vectorised {
    ($(#[$doc:meta])* $visibility:vis fn $name:ident($($argument:ident: $kind:ty),* $(,)?) $(-> $result:ty)? $body:block) => {
        $(#[$doc])*
        $visibility fn $name($($argument: $kind),*) $(-> $result)? {
            #[inline(always)]
            fn portable($($argument: $kind),*) $(-> $result)? $body

            #[cfg(target_arch = "x86_64")]
            if $crate::inference::backends::cpu::kernels::has_avx512() {
                #[target_feature(enable = "avx512bw,avx512vl")]
                fn widest($($argument: $kind),*) $(-> $result)? {
                    portable($($argument),*)
                }
                // SAFETY: the processor has both.
                return unsafe { widest($($argument),*) };
            }
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
                #[target_feature(enable = "avx2,fma")]
                fn wide($($argument: $kind),*) $(-> $result)? {
                    portable($($argument),*)
                }
                // SAFETY: the processor has both.
                return unsafe { wide($($argument),*) };
            }
            portable($($argument),*)
        }
    };
}
pub(super) use vectorised;

#[inline(always)]
pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    let (left, left_rest) = left.as_chunks::<LANES>();
    let (right, right_rest) = right.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        sums = std::array::from_fn(|lane| sums[lane] + left[lane] * right[lane]);
    }
    left_rest.iter().zip(right_rest).fold(sums.iter().sum(), |sum, (left, right)| sum + left * right)
}

/// Compares bit patterns, which vectorises and propagates a NaN, so that decoding can report it.
#[inline(always)]
pub fn largest_magnitude(values: &[f32]) -> f32 {
    f32::from_bits(values.iter().fold(0, |largest, value| largest.max(value.abs().to_bits())))
}

/// The nearest integer's low byte: adding 1.5 × 2²³ leaves that integer in the mantissa.
#[inline(always)]
pub fn rounded_byte(value: f32) -> u8 {
    (value + 12_582_912.0).to_bits() as u8
}
