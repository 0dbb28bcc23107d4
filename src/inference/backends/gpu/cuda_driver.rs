//! What we ask of NVIDIA's driver itself.

use std::ffi::{CStr, c_int, c_uint, c_void};
use std::sync::LazyLock;

use libloading::Library;

use crate::base::error::{Error, Fault, Result};

const DRIVER: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
const MAJOR_CAPABILITY: c_int = 75;
const MINOR_CAPABILITY: c_int = 76;
/// CUDA's own code for a function that is not there.
const NOT_FOUND: c_int = 500;

// SAFETY: loading the driver does no harm, and it stays loaded.
static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| unsafe { Library::new(DRIVER) }.ok());

/// Calls a function of the driver. The error is CUDA's code.
macro_rules! call {
    ($name:ident($($argument:expr => $kind:ty),*)) => {{
        type Function = unsafe extern "C" fn($($kind),*) -> c_int;
        // SAFETY: each call gives the signature that CUDA's driver interface has.
        let function = LIBRARY.as_ref().and_then(|it| unsafe { it.get::<Function>(stringify!($name)) }.ok());
        match function.map_or(NOT_FOUND, |function| unsafe { function($($argument),*) }) {
            0 => Ok(()),
            code => Err(code),
        }
    }};
}

pub struct Card {
    pub name: String,
    /// Its compute capability: 90 for 9.0.
    pub sm: i32,
    /// The newest major version of CUDA that its driver can run.
    pub newest_cuda: i32,
}

fn device(number: u32) -> Result<c_int, c_int> {
    let mut device = 0;
    call!(cuInit(0 => c_uint))?;
    call!(cuDeviceGet(&mut device => &mut c_int, number => c_uint)).map(|()| device)
}

fn describe(device: c_int) -> Result<Card, c_int> {
    let mut name = [0; 256];
    let [mut major, mut minor, mut version] = [0; 3];
    call!(cuDeviceGetName(name.as_mut_ptr() => *mut u8, 255 => c_int, device => c_int))?;
    for (value, attribute) in [(&mut major, MAJOR_CAPABILITY), (&mut minor, MINOR_CAPABILITY)] {
        call!(cuDeviceGetAttribute(value => &mut c_int, attribute => c_int, device => c_int))?;
    }
    call!(cuDriverGetVersion(&mut version => &mut c_int))?;
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
    Ok(Card { name, sm: 10 * major + minor, newest_cuda: version / 1000 })
}

/// A GPU, by its number among those that CUDA shows.
pub fn card(number: u32) -> Result<Card, Fault> {
    if LIBRARY.is_none() {
        return Err(Fault::new(format!("there is no NVIDIA driver ({DRIVER})"), "install one for CUDA 12 or 13"));
    }
    device(number).and_then(describe).map_err(|code| {
        let problem = format!("the NVIDIA driver shows no GPU {number} (CUDA error {code})");
        Fault::new(problem, "check `nvidia-smi` and CUDA_VISIBLE_DEVICES")
    })
}

fn failure(code: c_int) -> Error {
    Error::engine("the NVIDIA driver", format!("CUDA error {code}"))
}

/// Does `work` with this GPU as the thread's own, and then gives the thread back the one it had. A new thread has GPU 0,
/// and ONNX Runtime sets another only when a run begins, after it has copied the inputs.
pub fn on_device<T>(number: u32, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let device = device(number).map_err(failure)?;
    let mut context = std::ptr::null_mut();
    call!(cuDevicePrimaryCtxRetain(&mut context => &mut *mut c_void, device => c_int)).map_err(failure)?;
    call!(cuCtxPushCurrent_v2(context => *mut c_void)).map_err(failure)?;
    let outcome = work();
    let popped = call!(cuCtxPopCurrent_v2(&mut context => &mut *mut c_void));
    let released = call!(cuDevicePrimaryCtxRelease_v2(device => c_int));
    outcome.and_then(|value| popped.and(released).map(|()| value).map_err(failure))
}

pub fn free_bytes(number: u32) -> Result<usize> {
    let [mut free, mut total] = [0; 2];
    on_device(number, || call!(cuMemGetInfo_v2(&mut free => &mut usize, &mut total => &mut usize)).map_err(failure))?;
    Ok(free)
}
