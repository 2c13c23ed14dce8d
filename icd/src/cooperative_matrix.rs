//! The types and sizes of cooperative matrices that the device lists.

use ash::vk;
use compiler::ir::matrix::GRANULARITY;
use vulkanalia_sys::{self as registry, ComponentTypeKHR as Component};

use crate::abi::{entry_points, enumerate_with};

entry_points! {
    PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR => sizes ["VK_KHR_cooperative_matrix"];
    PFN_vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV => flexible ["VK_NV_cooperative_matrix2"];
}

/// M, N and K.
type Size = [u32; 3];

/// The types of a product, and the sizes that are listed for it, the fastest first.
#[derive(Clone, Copy)]
struct Product {
    factors: [Component; 2],
    sum: Component,
    saturates: bool,
    sizes: &'static [Size],
}

const FLOAT_SIZES: &[Size] = &[[16, 16, 16], [8, 8, 8]];
/// A wider result shares the work of loading A among more products.
const WIDE_FLOAT_SIZES: &[Size] = &[[16, 32, 16], [16, 16, 16], [8, 8, 8]];
const INTEGER_SIZES: &[Size] = &[[16, 16, 32], [16, 16, 16], [8, 8, 8]];

const fn floats(factor: Component, sum: Component, sizes: &'static [Size]) -> Product {
    Product {
        factors: [factor; 2],
        sum,
        saturates: false,
        sizes,
    }
}

const fn integers(factors: [Component; 2], sum: Component, saturates: bool) -> Product {
    Product {
        factors,
        sum,
        saturates,
        sizes: INTEGER_SIZES,
    }
}

/// Programs tend to take the first that suits them. Sums in 32 bits come first, since narrower ones have to be rounded.
/// The last one does not saturate, or release 1.4.6.1 of the CTS would crash in its own code.
const PRODUCTS: &[Product] = &[
    floats(Component::FLOAT16, Component::FLOAT32, WIDE_FLOAT_SIZES),
    floats(Component::FLOAT16, Component::FLOAT16, FLOAT_SIZES),
    floats(Component::FLOAT32, Component::FLOAT32, WIDE_FLOAT_SIZES),
    floats(Component::BFLOAT16, Component::FLOAT32, WIDE_FLOAT_SIZES),
    floats(Component::BFLOAT16, Component::BFLOAT16, FLOAT_SIZES),
    integers([Component::SINT8, Component::SINT8], Component::SINT32, false),
    integers([Component::UINT8, Component::UINT8], Component::UINT32, false),
    integers([Component::SINT8, Component::SINT8], Component::SINT32, true),
    integers([Component::UINT8, Component::UINT8], Component::UINT32, true),
    integers([Component::UINT8, Component::SINT8], Component::SINT32, false),
    integers([Component::SINT8, Component::UINT8], Component::SINT32, false),
];

fn sizes(_: vk::PhysicalDevice, count: &mut u32, out: *mut vk::CooperativeMatrixPropertiesKHR) -> vk::Result {
    let with_sizes = |product: &'static Product| product.sizes.iter().map(move |&size| (product, size));
    let write = |out: &mut vk::CooperativeMatrixPropertiesKHR, (product, size): (&Product, Size)| {
        let in_ash = |component: Component| vk::ComponentTypeKHR::from_raw(component.as_raw());
        [out.m_size, out.n_size, out.k_size] = size;
        [out.a_type, out.b_type] = product.factors.map(in_ash);
        [out.c_type, out.result_type] = [in_ash(product.sum); 2];
        out.saturating_accumulation = product.saturates.into();
        out.scope = vk::ScopeKHR::SUBGROUP;
    };
    // SAFETY: valid usage: `out` is null or has room for `count`.
    unsafe { enumerate_with(PRODUCTS.iter().flat_map(with_sizes), count, out, write) }
}

type Flexible = registry::CooperativeMatrixFlexibleDimensionsPropertiesNV;

fn flexible(_: vk::PhysicalDevice, count: &mut u32, out: *mut Flexible) -> vk::Result {
    let write = |out: &mut Flexible, product: &Product| {
        [out.m_granularity, out.n_granularity, out.k_granularity] = [GRANULARITY; 3];
        [out.a_type, out.b_type] = product.factors;
        [out.c_type, out.result_type] = [product.sum; 2];
        out.saturating_accumulation = product.saturates.into();
        out.scope = registry::ScopeKHR::SUBGROUP;
        out.workgroup_invocations = 0;
    };
    // SAFETY: valid usage: `out` is null or has room for `count`.
    unsafe { enumerate_with(PRODUCTS, count, out, write) }
}
