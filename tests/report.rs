//! `sylver report`.

mod common;

use common::Folder;
use serde_json::{Value, json};

const SEARCH: &str = "search --opening 16 --max-reply 14 --resume";

fn page(folder: &Folder) -> String {
    folder.ok("report --out page.html");
    std::fs::read_to_string(folder.path("page.html")).unwrap()
}

/// Each listed P-position, with whether the page calls it verified.
fn listed(page: &str) -> Vec<(Value, bool)> {
    let (_, data) = page.split_once(r#"type="application/json">"#).unwrap();
    let data: Value = serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap();
    let row = |row: &Value| {
        let (class, generators) = row.as_array().unwrap().split_first().unwrap();
        let class = &data["classes"][class.as_u64().unwrap() as usize];
        (json!(generators), class["verified"].as_bool().unwrap())
    };
    data["rows"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn found_is_never_shown_as_verified() {
    let folder = Folder::new();
    folder.ok(&format!("{SEARCH} --no-verify"));
    let found = page(&folder);
    assert!(found.contains(r#"class="cell found" title="{4} is N by 6 (found, not verified)""#));
    assert!(!found.contains("(verified)\"") && !found.contains("all verified"));
    assert!(listed(&found).iter().all(|(_, verified)| !verified));

    folder.ok("solve 4,6 --verify --store sylver-store");
    let mixed = listed(&page(&folder));
    assert!(mixed.contains(&(json!([4, 6]), true)) && mixed.contains(&(json!([8, 12]), false)));
    let verified = mixed.into_iter().filter(|row| row.1).map(|row| row.0);
    let exported = folder.ok("export --format jsonl").lines();
    assert!(verified.eq(exported.iter().map(|line| line["position"].clone())));
}

#[test]
fn the_page_has_every_part_and_loads_nothing() {
    let folder = Folder::new();
    let status = folder.json(SEARCH);
    let page = page(&folder);
    assert!(page.contains(r#"class="cell verified" title="{4} is N by 6 (verified)""#));
    let open = &status["openings"][0]["least_open_reply"];
    assert!(page.contains(&format!(r#"class="cell open" title="{{16,{open}}} is open""#)));
    assert!(page.contains(&format!("{{16,{open}}}</td><td>not taken up yet")));
    assert_eq!(page.matches("<polyline").count(), 4);
    assert_eq!(status["p_positions"], listed(&page).len());
    for outward in ["http:", "https:", "src=", "url(", "@import"] {
        assert!(!page.contains(outward), "{outward}");
    }
    let summary = folder.json("report --out again.html");
    assert_eq!(summary["bytes"], page.len());
    assert!(folder.ok("report --out -").out.starts_with("<!DOCTYPE html>"));
}

#[test]
fn a_store_without_a_campaign_says_so() {
    let folder = Folder::new();
    folder.ok("solve 5,7 --store sylver-store");
    assert_eq!(page(&folder).matches(r#"class="empty""#).count(), 5);
}

#[test]
fn a_failed_report_leaves_the_old_page() {
    let folder = Folder::new();
    folder.write("page.html", "old");
    let run = folder.run("report --out page.html");
    assert!(run.code == 2 && run.err.contains("no store"), "{}", run.err);
    assert_eq!(std::fs::read(folder.path("page.html")).unwrap(), b"old");

    folder.ok("solve 5,7 --store sylver-store");
    for (out, cause) in [("absent/page.html", "absent"), (".", "is a directory")] {
        let run = folder.run(&format!("report --out {out}"));
        assert!(run.code == 2 && run.err.contains(cause), "{}", run.err);
    }
}
