// Cooperative matrices and bfloat16 for a glslang that knows neither. `matrix_shader` completes the module.
#pragma use_vulkan_memory_model
#extension GL_EXT_spirv_intrinsics : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types : require

// A shader that declares `int16_t` gets a bfloat16.
#define bfloat int16_t

// The component types of matrices, by the numbers that `matrix_shader` knows them by.
#define F32 0
#define F16 1
#define BF16 2
#define S8 3
#define U8 4
#define S32 5
#define U32 6

#define USE_A 0
#define USE_B 1
#define USE_SUM 2
const int ROW_MAJOR = 0;
const int COLUMN_MAJOR = 1;

#define SCOPED_MATRIX(scope, component, rows, columns, use) spirv_type(extensions = ["SPV_KHR_cooperative_matrix"], \
    capabilities = [6022], id = 4456, component, int(scope), int(rows), int(columns), int(use))
#define MATRIX(component, rows, columns, use) SCOPED_MATRIX(3, component, rows, columns, use)

// Each of these declares a function.
#define LOAD(name, Matrix, Pointee) \
    spirv_instruction(id = 4457) Matrix name(spirv_by_reference Pointee first, int order, uint stride)
#define STORE(name, Matrix, Pointee) \
    spirv_instruction(id = 4458) void name(spirv_by_reference Pointee first, Matrix matrix, int order, uint stride)
#define MUL_ADD(name, A, B, Sum) spirv_instruction(id = 4459) Sum name(A a, B b, Sum c, spirv_literal int operands)
#define FILL(name, Matrix, Component) spirv_instruction(id = 80) Matrix name(Component element)

// These precede the declaration of a function.
#define MATRIX2(capability, opcode) \
    spirv_instruction(extensions = ["SPV_NV_cooperative_matrix2"], capabilities = [capability], id = opcode)
#define CONVERT_USE MATRIX2(5431, 5293)
#define TRANSPOSE MATRIX2(5431, 5390)
// In place of its callback, each of these two takes the result of any call of that.
#define REDUCE MATRIX2(5430, 5366)
#define PER_ELEMENT MATRIX2(5432, 5369)
