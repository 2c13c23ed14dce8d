//! The loader's interface, instances, devices, and what they refuse.

use std::ffi::CStr;

use swiftlet_tests::*;

/// Creates and destroys one more device, whose description `change` completes.
fn try_device<'a>(gpu: &Gpu, change: impl FnOnce(vk::DeviceCreateInfo<'a>) -> vk::DeviceCreateInfo<'a>) -> vk::Result {
    let queues = Vec::leak(vec![vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])]);
    let info = change(vk::DeviceCreateInfo::default().queue_create_infos(queues));
    // SAFETY: the description outlives the call, and the device is unused.
    unsafe {
        gpu.instance
            .create_device(gpu.physical, &info, None)
            .map(|device| device.destroy_device(None))
    }
    .err()
    .unwrap_or(vk::Result::SUCCESS)
}

#[test]
fn negotiation_settles_on_the_older_interface() {
    type Negotiate = unsafe extern "system" fn(*mut u32) -> vk::Result;
    let name = b"vk_icdNegotiateLoaderICDInterfaceVersion";
    // SAFETY: the loader interface fixes the signature.
    let negotiate = |mut version| unsafe {
        (
            Driver::under_test().library.get::<Negotiate>(name).unwrap()(&mut version),
            version,
        )
    };
    assert_eq!(
        [9, 5].map(negotiate),
        [(vk::Result::SUCCESS, 7), (vk::Result::SUCCESS, 5)]
    );
    assert_eq!(negotiate(1).0, vk::Result::ERROR_INCOMPATIBLE_DRIVER);
}

#[test]
fn commands_are_found_only_under_names_that_are_enabled() {
    let gpu = Gpu::open(
        Driver::under_test(),
        Options {
            core_only: true,
            ..Options::default()
        },
    );
    let all = Gpu::new();
    let on = |gpu: &Gpu, name: &CStr| {
        // SAFETY: the device is alive.
        unsafe { gpu.instance.get_device_proc_addr(gpu.device.handle(), name.as_ptr()) }.is_some()
    };
    let names = [
        c"vkCmdDrawIndirectCount",
        c"vkCmdDrawIndirectCountKHR",
        c"vkCmdDrawIndirectCountEXT",
        c"vkCreateDevice",
    ];
    assert_eq!(names.map(|name| on(&gpu, name)), [true, false, false, false]);
    assert_eq!(names.map(|name| on(&all, name)), [true, true, false, false]);
    // SAFETY: the instance is null or alive.
    let of = |instance, name: &CStr| unsafe { gpu.entry.get_instance_proc_addr(instance, name.as_ptr()) }.is_some();
    let names = [c"vkCreateInstance", c"vkCreateDevice"];
    assert_eq!(names.map(|name| of(vk::Instance::null(), name)), [true, false]);
    assert_eq!(names.map(|name| of(gpu.instance.handle(), name)), [false, true]);
}

#[test]
fn a_refused_device_names_what_is_missing() {
    let gpu = Gpu::new();
    let extensions = [c"VK_KHR_swapchain".as_ptr(), c"VK_KHR_video_queue".as_ptr()];
    assert_eq!(
        try_device(&gpu, |info| info.enabled_extension_names(&extensions)),
        vk::Result::ERROR_EXTENSION_NOT_PRESENT
    );
    assert_eq!(gpu.messages(), ["unsupported extensions: VK_KHR_video_queue"]);

    let features = vk::PhysicalDeviceFeatures::default()
        .logic_op(true)
        .sparse_residency16_samples(true);
    let mut newer = vk::PhysicalDeviceVulkan11Features::default()
        .multiview(true)
        .protected_memory(true);
    let result = try_device(&gpu, |info| info.enabled_features(&features).push_next(&mut newer));
    assert_eq!(result, vk::Result::ERROR_FEATURE_NOT_PRESENT);
    assert_eq!(
        gpu.messages(),
        ["unsupported features: protectedMemory, sparseResidency16Samples"]
    );
}

#[test]
fn a_message_reaches_only_its_own_instance() {
    let gpu = Gpu::new();
    let other = Gpu::new();
    let extensions = [c"VK_none".as_ptr()];
    assert_ne!(
        try_device(&gpu, |info| info.enabled_extension_names(&extensions)),
        vk::Result::SUCCESS
    );
    assert_eq!((other.messages().len() + gpu.messages().len()), 1);
}

#[test]
fn the_user_chooses_the_identity() {
    let chosen = [
        ("SWIFTLET_IDENTITY", "swiftshader"),
        ("SWIFTLET_CONFORMANCE_VERSION", "1.4.5.6"),
    ];
    let outputs = children(&[&[], &chosen], || {
        let gpu = Gpu::new();
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
        // SAFETY: the physical device belongs to the instance.
        unsafe { gpu.instance.get_physical_device_properties2(gpu.physical, &mut all) };
        let base = all.properties;
        let version = driver.conformance_version;
        (
            base.device_name_as_c_str().unwrap().to_owned(),
            base.vendor_id,
            base.device_id,
            version.major,
            version.patch,
        )
    });
    assert_eq!(outputs[0].value, r#"("Swiftlet", 0, 0, 0, 0)"#);
    assert_eq!(
        outputs[1].value,
        format!(r#"("Swiftlet", {}, {}, 1, 6)"#, 0x1AE0, 0xC0DE)
    );
}

#[test]
fn a_setting_that_makes_no_sense_is_refused_by_name() {
    let output = child(&[("SWIFTLET_IDENTITY", "other")], || {
        // SAFETY: the description is empty.
        unsafe { Driver::under_test().entry.create_instance(&Default::default(), None) }.err()
    });
    assert_eq!(output.value, "Some(ERROR_INITIALIZATION_FAILED)");
    assert!(
        output.stderr.contains(r#"SWIFTLET_IDENTITY is "other""#),
        "{}",
        output.stderr
    );
}

#[test]
fn an_unknown_back_end_is_refused_with_the_choices() {
    let output = child(&[("SWIFTLET_BACKEND", "abacus")], || {
        // SAFETY: the description is empty.
        unsafe { Driver::under_test().entry.create_instance(&Default::default(), None) }.err()
    });
    assert_eq!(output.value, "Some(ERROR_INITIALIZATION_FAILED)");
    let message = r#"SWIFTLET_BACKEND is "abacus", but on this processor this build runs only interpreter, cranelift"#;
    assert!(output.stderr.contains(message), "{}", output.stderr);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs Valgrind")]
fn a_back_end_that_the_processor_lacks_is_refused() {
    // Valgrind's processor has no AVX-512.
    let output = child_under(&["env", "SWIFTLET_BACKEND=avx512", "valgrind", "--tool=none"], || {
        // SAFETY: the description is empty.
        unsafe { Driver::under_test().entry.create_instance(&Default::default(), None) }.err()
    });
    assert_eq!(output.value, "Some(ERROR_INITIALIZATION_FAILED)");
    assert!(
        output.stderr.contains(r#"SWIFTLET_BACKEND is "avx512", but"#),
        "{}",
        output.stderr
    );
}

#[test]
fn private_data_ends_with_its_object() {
    let gpu = Gpu::new();
    // SAFETY: every handle is alive when it is used.
    unsafe {
        let slot = gpu.device.create_private_data_slot(&Default::default(), None).unwrap();
        for round in 1..20 {
            let event = gpu.device.create_event(&Default::default(), None).unwrap();
            assert_eq!(gpu.device.get_private_data(event, slot), 0);
            gpu.device.set_private_data(event, slot, round).unwrap();
            assert_eq!(gpu.device.get_private_data(event, slot), round);
            gpu.device.destroy_event(event, None);
        }
        gpu.device.destroy_private_data_slot(slot, None);
    }
}

#[test]
fn no_api_version_is_refused() {
    let application = vk::ApplicationInfo::default().api_version(u32::MAX);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    // SAFETY: the description outlives the call, and the instance is unused.
    let created = unsafe {
        Driver::under_test()
            .entry
            .create_instance(&info, None)
            .map(|it| it.destroy_instance(None))
    };
    assert_eq!(created, Ok(()));
}
