//! This machine's name.

pub(crate) fn host_name() -> String {
    #[cfg(any(unix, windows))]
    if let Ok(name) = hostname::get()
        && !name.is_empty()
    {
        return name.to_string_lossy().into_owned();
    }
    "localhost".to_owned()
}
