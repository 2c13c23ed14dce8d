//! Arithmetic on the elements of matrices, callbacks and reductions.

use half::f16;
use swiftlet_tests::*;

use super::{SUBGROUP_SIZES, by_rows, run, shader, small_numbers};

const ROWS: usize = 48;
const COLUMNS: usize = 16;

const DECLARATIONS: &str = "
    #define M MATRIX(F32, 48, 16, USE_SUM)
    #define Halves MATRIX(F16, 48, 16, USE_SUM)
    #define Quarter MATRIX(F32, 24, 8, USE_SUM)
    #define Turned MATRIX(F16, 16, 48, USE_B)
    #define TurnedFloats MATRIX(F32, 16, 48, USE_B)
    LOAD(load, M, float);
    STORE(storeTurned, TurnedFloats, float);
    TRANSPOSE Turned turned(M x);
    spirv_instruction(id = 115) TurnedFloats widenedTurned(Turned x);
    STORE(store, M, float);
    STORE(storeQuarter, Quarter, float);
    spirv_instruction(id = 127) M negated(M x);
    spirv_instruction(id = 131) M difference(M x, M y);
    spirv_instruction(id = 133) M product(M x, M y);
    spirv_instruction(id = 143) M scaled(M x, float factor);
    spirv_instruction(id = 115) Halves narrowed(M x);
    spirv_instruction(id = 115) M widened(Halves x);
    spirv_instruction(id = 81) float second(M x, spirv_literal int index);
    spirv_instruction(id = 82) M withSecond(float element, M x, spirv_literal int index);
    PER_ELEMENT M mapped(M x, float callback, M y, float extra);
    REDUCE M reduced(M x, spirv_literal int over, float callback);
    REDUCE Quarter reducedToQuarter(M x, spirv_literal int over, float callback);
    float mixed(const in uint row, const in uint column, const in float x, const in float y, const in float extra) {
        if (row == column) return extra;
        return x - y + float(100 * row + 10 * column);
    }
    float add(const in float x, const in float y) { return x + y; }
    #define ADD add(0.0, 0.0)
";

/// Checks what `statement` stores, given the matrices `x` and `y`.
fn assert_stores(statement: &str, expected: impl Fn(&[f32], &[f32]) -> Vec<f32>) {
    let [x, y] = [1, 2].map(|seed| small_numbers(seed, ROWS * COLUMNS));
    let expected = expected(&x, &y);
    let body = format!("M x = load(a[0], ROW_MAJOR, 16u), y = load(b[0], ROW_MAJOR, 16u); {statement};");
    let gpu = Gpu::new();
    let shader = shader("float", DECLARATIONS, &body);
    for size in SUBGROUP_SIZES {
        let results = run(&gpu, &shader, size, [&x, &y, &y], expected.len());
        assert_eq!(results, expected, "{statement}, subgroups of {size}");
    }
}

/// Checks each element of `expression`, given its row and column.
fn assert_gives(expression: &str, element: impl Fn(&[f32], &[f32], usize, usize) -> f32) {
    assert_stores(&format!("store(results[0], {expression}, ROW_MAJOR, 16u)"), |x, y| {
        by_rows(ROWS, COLUMNS, |row, column| element(x, y, row, column))
    });
}

#[test]
fn arithmetic_and_conversions_work_on_each_element() {
    assert_gives(
        "difference(product(x, x), negated(scaled(y, 0.5)))",
        |x, y, row, column| {
            let at = row * COLUMNS + column;
            x[at] * x[at] + y[at] * 0.5
        },
    );
    assert_gives(
        "widened(narrowed(scaled(x, 0.1 * float(float16_t(c.length() / 768)))))",
        |x, _, row, column| f16::from_f32(x[row * COLUMNS + column] * 0.1).to_f32(),
    );
}

#[test]
fn a_transposition_may_convert_too() {
    let statement = "Turned halves = turned(scaled(x, 0.1 * float(float16_t(c.length() / 768))));
        storeTurned(results[0], widenedTurned(halves), ROW_MAJOR, 48u)";
    assert_stores(statement, |x, _| {
        by_rows(COLUMNS, ROWS, |column, row| {
            f16::from_f32(x[row * COLUMNS + column] * 0.1).to_f32()
        })
    });
}

#[test]
fn an_invocation_owns_the_same_elements_of_each_matrix() {
    let exchanged = "difference(withSecond(second(y, 1), x, 1), negated(withSecond(second(x, 1), y, 1)))";
    assert_gives(exchanged, |x, y, row, column| {
        x[row * COLUMNS + column] + y[row * COLUMNS + column]
    });
}

#[test]
fn a_callback_gets_the_row_the_column_and_the_operands() {
    assert_gives(
        "mapped(x, mixed(0u, 0u, 0.0, 0.0, 0.0), y, 7.0)",
        |x, y, row, column| {
            let at = row * COLUMNS + column;
            if row == column {
                7.0
            } else {
                x[at] - y[at] + (100 * row + 10 * column) as f32
            }
        },
    );
}

#[test]
fn rows_columns_squares_and_whole_matrices_are_reduced() {
    assert_gives("reduced(x, 1, ADD)", |x, _, row, _| {
        x[row * COLUMNS..][..COLUMNS].iter().sum()
    });
    assert_gives("reduced(x, 2, ADD)", |x, _, _, column| {
        x[column..].iter().step_by(COLUMNS).sum()
    });
    assert_gives("reduced(x, 3, ADD)", |x, _, _, _| x.iter().sum());
    assert_stores(
        "storeQuarter(results[0], reducedToQuarter(x, 4, ADD), ROW_MAJOR, 8u)",
        |x, _| {
            by_rows(ROWS / 2, COLUMNS / 2, |row, column| {
                let corner = 2 * (row * COLUMNS + column);
                [0, 1, COLUMNS, COLUMNS + 1].iter().map(|step| x[corner + step]).sum()
            })
        },
    );
}
