//! What `oal!` expands to.
