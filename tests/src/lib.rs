//! Swiftlet as programs see it: API tests, clients, the CTS runner and the benchmark.
