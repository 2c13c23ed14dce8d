//! Products of every type that the device lists, against plain loops.

use half::{bf16, f16};
use swiftlet_tests::ash::khr;
use swiftlet_tests::*;
use vk::ComponentTypeKHR as Component;

use super::{SQUARES, SUBGROUP_SIZES, by_rows, run, shader, small_numbers, square_product};

const BFLOAT16: Component = Component::from_raw(1_000_141_000);

/// `VkCooperativeMatrixFlexibleDimensionsPropertiesNV`, which `ash` lacks.
#[repr(C)]
#[derive(Clone, Copy)]
struct Flexible {
    kind: vk::StructureType,
    next: usize,
    granularity: [u32; 3],
    types: [Component; 4],
    saturates: vk::Bool32,
    scope: vk::ScopeKHR,
    invocations: u32,
}

#[derive(Clone, Copy, Debug)]
struct Product {
    /// M, N and K.
    size: [usize; 3],
    /// A, B and the sums.
    types: [Component; 3],
    saturates: bool,
}

/// The name of a component type in the header, and in GLSL.
fn names(component: Component) -> [&'static str; 2] {
    match component {
        Component::FLOAT32 => ["F32", "float"],
        Component::FLOAT16 => ["F16", "float16_t"],
        BFLOAT16 => ["BF16", "bfloat"],
        Component::SINT8 => ["S8", "int8_t"],
        Component::UINT8 => ["U8", "uint8_t"],
        Component::SINT32 => ["S32", "int"],
        Component::UINT32 => ["U32", "uint"],
        other => panic!("no test knows {other:?}"),
    }
}

/// The least and the greatest value of an integer type.
fn integer_range(component: Component) -> Option<(i64, i64)> {
    match component {
        Component::SINT8 => Some((-128, 127)),
        Component::UINT8 => Some((0, 255)),
        Component::SINT32 => Some((i32::MIN.into(), i32::MAX.into())),
        Component::UINT32 => Some((0, u32::MAX.into())),
        _ => None,
    }
}

/// The bytes of a whole number, rounded or wrapped.
fn encode(component: Component, value: i64) -> Vec<u8> {
    match component {
        Component::FLOAT32 => (value as f32).to_le_bytes().into(),
        Component::FLOAT16 => f16::from_f32(value as f32).to_le_bytes().into(),
        BFLOAT16 => bf16::from_f32(value as f32).to_le_bytes().into(),
        Component::SINT8 | Component::UINT8 => vec![value as u8],
        _ => (value as u32).to_le_bytes().into(),
    }
}

/// Floats are exact in every type, but their sums may not be. Sums of integers start near their limits.
fn random_value(component: Component, random: &mut fastrand::Rng) -> i64 {
    match integer_range(component) {
        None => random.i64(-100..=100),
        Some((least, most)) if most <= 255 => random.i64(least..=most),
        Some((least, most)) => [least + random.i64(0..200_000), most - random.i64(0..200_000)][random.usize(0..2)],
    }
}

impl Product {
    /// Bit `i` of `orders` says that A, B, C or the result is column-major.
    fn shader(self, orders: usize) -> Shader {
        let [m, n, k] = self.size;
        let [[a, a_type], [b, b_type], [sum, sum_type]] = self.types.map(names);
        let is_signed = |index: usize| integer_range(self.types[index]).is_some_and(|range| range.0 < 0);
        let flags = [is_signed(0), is_signed(1), is_signed(2), is_signed(2), self.saturates];
        let operands: u32 = (0..).zip(flags).map(|(bit, flag)| u32::from(flag) << bit).sum();
        let order = |index: usize, rows: usize, columns: usize| match orders >> index & 1 {
            0 => format!("ROW_MAJOR, {columns}u"),
            _ => format!("COLUMN_MAJOR, {rows}u"),
        };
        let [of_a, of_b, of_c, of_result] = [order(0, m, k), order(1, k, n), order(2, m, n), order(3, m, n)];
        matrix_shader(&format!(
            "layout(local_size_x = 64) in;
            layout(binding = 0) buffer Results {{ {sum_type} results[]; }};
            layout(binding = 1) buffer First {{ {a_type} a[]; }};
            layout(binding = 2) buffer Second {{ {b_type} b[]; }};
            layout(binding = 3) buffer Third {{ {sum_type} c[]; }};
            #define A MATRIX({a}, {m}, {k}, USE_A)
            #define B MATRIX({b}, {k}, {n}, USE_B)
            #define Sum MATRIX({sum}, {m}, {n}, USE_SUM)
            LOAD(loadA, A, {a_type});
            LOAD(loadB, B, {b_type});
            LOAD(load, Sum, {sum_type});
            STORE(store, Sum, {sum_type});
            MUL_ADD(mulAdd, A, B, Sum);
            void main() {{
                if (gl_SubgroupID > 0) return;
                Sum sum = mulAdd(loadA(a[0], {of_a}), loadB(b[0], {of_b}), load(c[0], {of_c}), {operands});
                store(results[0], sum, {of_result});
            }}"
        ))
    }

    fn check(self, gpu: &Gpu, orders: usize, subgroup_size: u32) {
        let [m, n, k] = self.size;
        let [a_type, b_type, sum_type] = self.types;
        let mut random = fastrand::Rng::with_seed(orders as u64);
        let mut matrix = |component, rows, columns| by_rows(rows, columns, |_, _| random_value(component, &mut random));
        let [a, b, c] = [matrix(a_type, m, k), matrix(b_type, k, n), matrix(sum_type, m, n)];
        let sums = by_rows(m, n, |row, column| {
            let products = (0..k).map(|at| a[row * k + at] * b[at * n + column]);
            let sum = c[row * n + column] + products.sum::<i64>();
            let limits = integer_range(sum_type).filter(|_| self.saturates);
            limits.map_or(sum, |(least, most)| sum.clamp(least, most))
        });
        let bytes = |index: usize, component, values: &[i64], columns: usize| -> Vec<u8> {
            let ordered = match orders >> index & 1 {
                0 => values.to_vec(),
                _ => by_rows(columns, values.len() / columns, |column, row| {
                    values[row * columns + column]
                }),
            };
            ordered.into_iter().flat_map(|value| encode(component, value)).collect()
        };
        let inputs = [
            bytes(0, a_type, &a, k),
            bytes(1, b_type, &b, n),
            bytes(2, sum_type, &c, n),
        ];
        let expected = bytes(3, sum_type, &sums, n);
        let inputs = inputs.each_ref().map(Vec::as_slice);
        let results = run(gpu, &self.shader(orders), subgroup_size, inputs, expected.len());
        assert!(
            results == expected,
            "{self:?}, orders {orders:04b}, subgroups of {subgroup_size}"
        );
    }
}

/// Takes the orders and the subgroup sizes in turn.
fn check_all(gpu: &Gpu, products: impl Iterator<Item = Product>) {
    for (number, product) in products.enumerate() {
        product.check(gpu, number * 7 % 16, SUBGROUP_SIZES[number % SUBGROUP_SIZES.len()]);
    }
}

#[test]
fn every_listed_product_is_right() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let commands = khr::cooperative_matrix::Instance::new(&gpu.entry, &gpu.instance);
        // SAFETY: the physical device belongs to the instance.
        let listed = unsafe { commands.get_physical_device_cooperative_matrix_properties(gpu.physical) }.unwrap();
        let factors = [
            Component::FLOAT32,
            Component::FLOAT16,
            BFLOAT16,
            Component::SINT8,
            Component::UINT8,
        ];
        assert!(factors.iter().all(|&ty| listed.iter().any(|each| each.a_type == ty)));
        let product = |each: &vk::CooperativeMatrixPropertiesKHR| Product {
            size: [each.m_size, each.n_size, each.k_size].map(|size| size as usize),
            types: [each.a_type, each.b_type, each.result_type],
            saturates: each.saturating_accumulation == vk::TRUE,
        };
        check_all(&gpu, listed.iter().map(product));
    });
}

fn flexible_products(gpu: &Gpu) -> Vec<Flexible> {
    type Query = unsafe extern "system" fn(vk::PhysicalDevice, *mut u32, *mut Flexible) -> vk::Result;
    let name = c"vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV";
    let blank = Flexible {
        kind: vk::StructureType::from_raw(1_000_593_001),
        next: 0,
        granularity: [0; 3],
        types: Default::default(),
        saturates: vk::FALSE,
        scope: Default::default(),
        invocations: 0,
    };
    let mut count = 0;
    // SAFETY: the command has this type, and the list has room for `count`.
    unsafe {
        let address = gpu.entry.get_instance_proc_addr(gpu.instance.handle(), name.as_ptr());
        let query: Query = std::mem::transmute(address.unwrap());
        query(gpu.physical, &mut count, std::ptr::null_mut()).result().unwrap();
        let mut listed = vec![blank; count as usize];
        query(gpu.physical, &mut count, listed.as_mut_ptr()).result().unwrap();
        listed
    }
}

#[test]
fn any_multiple_of_the_granularity_is_right() {
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let listed = flexible_products(&gpu);
        assert!(!listed.is_empty());
        let multiples = [[3, 5, 7], [4, 1, 6], [1, 6, 32], [32, 2, 1]].into_iter().cycle();
        let product = |(each, multiples): (&Flexible, [usize; 3])| Product {
            size: [0, 1, 2].map(|axis| multiples[axis] * each.granularity[axis] as usize),
            types: [each.types[0], each.types[1], each.types[3]],
            saturates: each.saturates == vk::TRUE,
        };
        check_all(&gpu, listed.iter().zip(multiples).map(product));
    });
}

#[test]
fn floats_are_fused_in_order_whatever_the_back_end_and_the_subgroup_size() {
    let mut random = fastrand::Rng::with_seed(1);
    let [a, b, c] = [(); 3].map(|()| by_rows(16, 16, |_, _| random.f32() - 0.5));
    let expected = by_rows(16, 16, |row, column| {
        (0..16).fold(c[16 * row + column], |sum, k| {
            libm::fmaf(a[16 * row + k], b[16 * k + column], sum)
        })
    });
    let body =
        "Sum sum = mulAdd(loadA(a[0], ROW_MAJOR, 16u), loadB(b[0], ROW_MAJOR, 16u), load(c[0], ROW_MAJOR, 16u), 0);
        store(results[0], sum, ROW_MAJOR, 16u);";
    on_each_back_end(|| {
        let gpu = Gpu::new();
        let shader = shader("float", SQUARES, body);
        for size in SUBGROUP_SIZES {
            assert_eq!(run(&gpu, &shader, size, [&a, &b, &c], 256), expected, "{size}");
        }
    });
}

#[test]
fn a_matrix_keeps_its_value_when_what_it_came_from_changes() {
    let [a, b, c] = [1, 2, 3].map(|seed| small_numbers(seed, 256));
    let transposed = |m: &[f32]| by_rows(16, 16, |row, column| m[16 * column + row]);
    let once = square_product(&a, &b, &c);
    let cases = [
        ("x = mulAdd(asA(x), asB(x), x, 0);", square_product(&a, &a, &a)),
        (
            "x = mulAdd(asA(y), transposed(x), z, 0);",
            square_product(&b, &transposed(&a), &c),
        ),
        (
            "Sum old = z; z = mulAdd(asA(x), asB(y), z, 0); x = mulAdd(asA(z), asB(old), y, 0);",
            square_product(&once, &c, &b),
        ),
        (
            "for (uint i = 0; i < three; i++) { Sum old = x; x = y; y = z; z = old; } x = mulAdd(asA(x), asB(y), z, 0);",
            once.clone(),
        ),
        (
            "Sum next = mulAdd(asA(x), asB(y), z, 0); y = z; z = next; x = mulAdd(asA(z), asB(y), y, 0);",
            square_product(&once, &c, &c),
        ),
        (
            "Sum old = x; for (uint i = 0; i < three; i++) x = mulAdd(asA(old), asB(y), z, 0);",
            once.clone(),
        ),
        (
            "Sum all[4]; all[3] = z; Sum old = all[3]; all[three] = y; x = mulAdd(asA(x), asB(all[3]), old, 0);",
            once.clone(),
        ),
        (
            "Sum next = mulAdd(asA(x), asB(y), z, 0); if (three == 4u) x = next;",
            a.clone(),
        ),
    ];
    let gpu = Gpu::new();
    for (statements, expected) in cases {
        let body = format!(
            "uint three = 3u * gl_NumWorkGroups.x;
            Sum x = load(a[0], ROW_MAJOR, 16u), y = load(b[0], ROW_MAJOR, 16u), z = load(c[0], ROW_MAJOR, 16u);
            {statements}
            store(results[0], x, ROW_MAJOR, 16u);"
        );
        let results = run(&gpu, &shader("float", SQUARES, &body), 16, [&a, &b, &c], 256);
        assert_eq!(results, expected, "{statements}");
    }
}

#[test]
fn a_loop_of_products_copies_only_what_it_has_to_transpose() {
    let body = "Sum sums[2];
        for (int i = 0; i < 2; i++) sums[i] = fill(0.0);
        for (uint k = 0; k < gl_NumWorkGroups.x; k++) {
            A left = loadA(a[256 * k], ROW_MAJOR, 16u);
            for (int i = 0; i < 2; i++) {
                B right = loadB(tile[256 * i], COLUMN_MAJOR, 16u);
                sums[i] = mulAdd(left, right, sums[i], 0);
            }
        }
        for (int i = 0; i < 2; i++) store(results[256 * i], sums[i], ROW_MAJOR, 16u);";
    let output = child(&[("SWIFTLET_DEBUG", "shader-ir")], || {
        let shader = shader("float", &format!("{SQUARES} shared float tile[512];"), body);
        run(&Gpu::new(), &shader, 16, [&[0.0f32; 256]; 3], 512);
    });
    let count = |kind: &str| output.stderr.matches(kind).count();
    assert_eq!([count("MulAdd"), count("Copy")], [2, 3], "{}", output.stderr);
}
