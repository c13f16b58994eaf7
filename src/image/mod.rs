//! Store closures as OCI images.
