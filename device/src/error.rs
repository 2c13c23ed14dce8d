//! Why an operation of the device failed.

use ash::vk;
use pipeline::routine::NoScratch;

/// The result of an operation of the device.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. The API boundary logs it once and returns its [`Error::code`].
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// An outcome that a correct program expects and handles, such as a full descriptor pool. It is not logged.
    #[error("{0:?}")]
    Status(#[from] vk::Result),
    /// Something that the user should hear about.
    #[error("{reason}")]
    Refused {
        /// What the command returns.
        code: vk::Result,
        /// The cause, with the offending value.
        reason: String,
    },
}

impl Error {
    /// A failure with its cause.
    pub fn new(code: vk::Result, reason: impl ToString) -> Self {
        Self::Refused {
            code,
            reason: reason.to_string(),
        }
    }

    /// Input that is malformed, or that asks for something the driver does not advertise.
    pub fn invalid(reason: impl ToString) -> Self {
        Self::new(vk::Result::ERROR_UNKNOWN, reason)
    }

    /// What the command returns.
    pub fn code(&self) -> vk::Result {
        match *self {
            Self::Status(code) | Self::Refused { code, .. } => code,
        }
    }

    /// Logs the failure and returns its code.
    pub fn report(&self) -> vk::Result {
        match self {
            Self::Status(code) => log::debug!("{code:?}"),
            Self::Refused { reason, .. } => log::error!("{reason}"),
        }
        self.code()
    }

    /// The failure that a caught panic stands for.
    pub fn from_panic(payload: &(dyn std::any::Any + Send)) -> Self {
        let text = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref::<&str>().copied());
        Self::invalid(format!("internal error: {}", text.unwrap_or("unknown cause")))
    }
}

impl From<NoScratch> for Error {
    fn from(NoScratch(bytes): NoScratch) -> Self {
        Self::new(
            vk::Result::ERROR_OUT_OF_HOST_MEMORY,
            format!("no {bytes} bytes for a shader's variables"),
        )
    }
}
