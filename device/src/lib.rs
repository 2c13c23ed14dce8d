//! Swiftlet's memory, images, queues, rasteriser and compute dispatch.
