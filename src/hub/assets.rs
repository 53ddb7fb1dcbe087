//! The dashboard's files. They hold no data, so they are the only thing served without a credential.

use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};

/// Path and text of each file, listed by build.rs.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/dashboard.rs"));

pub async fn serve(uri: Uri) -> Response {
    let name = if uri.path() == "/" { "/index.html" } else { uri.path() };
    let Some((_, text)) = FILES.iter().find(|(path, _)| path.strip_prefix("src/hub/dashboard") == Some(name)) else {
        return (StatusCode::NOT_FOUND, "not found\n").into_response();
    };
    let media_type = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    ([(header::CONTENT_TYPE, media_type)], *text).into_response()
}
