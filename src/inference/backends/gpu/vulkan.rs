//! The adapters that WebGPU can choose from on Linux. ONNX Runtime lists the machine's hardware,
//! but a card with no driver would leave the work to a software adapter.

pub struct Adapter {
    pub name: String,
    pub is_software: bool,
}

/// The most powerful first; `None` on systems where WebGPU does not run on Vulkan.
#[cfg(not(target_os = "linux"))]
pub fn adapters() -> Option<Vec<Adapter>> {
    None
}

#[cfg(target_os = "linux")]
pub fn adapters() -> Option<Vec<Adapter>> {
    use ash::vk::{InstanceCreateInfo, PhysicalDeviceType as Kind};

    const HARDWARE: [Kind; 3] = [Kind::DISCRETE_GPU, Kind::INTEGRATED_GPU, Kind::VIRTUAL_GPU];
    // SAFETY: the instance is used only here, and destroyed after its last use.
    let list = || unsafe {
        let loader = std::mem::ManuallyDrop::new(ash::Entry::load().ok()?);
        let instance = loader.create_instance(&InstanceCreateInfo::default(), None).ok()?;
        let devices = instance.enumerate_physical_devices().unwrap_or_default().into_iter();
        let found: Vec<_> = devices.map(|device| instance.get_physical_device_properties(device)).collect();
        instance.destroy_instance(None);
        Some(found)
    };
    let mut found = list().unwrap_or_default();
    found.sort_by_key(|it| HARDWARE.iter().position(|&kind| kind == it.device_type).unwrap_or(HARDWARE.len()));
    let adapters = found.iter().map(|it| Adapter {
        name: it.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned(),
        is_software: !HARDWARE.contains(&it.device_type),
    });
    Some(adapters.collect())
}
