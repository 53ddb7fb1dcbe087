//! The dashboard in a real browser, against a real hub.

use crate::admission::enforcing;
use crate::support::browser::{Browser, DOWN, ENTER, ESCAPE};
use crate::support::fleet::Hub;
use crate::support::objects::*;
use crate::support::*;

const COMPLIANCE: &str = "section[aria-label=Compliance]";
const EVENTS: &str = "section[aria-label=Events]";
const ROW: &str = "tbody tr";

/// Stores one Deployment with probes and one without.
fn shop() -> Server {
    let (good, bare) = (deployment("shop", "good", good_pod_spec()), deployment("shop", "bare", pod_spec("nginx:1")));
    enforcing(&[&namespace("shop", json!({})), &good, &bare], "--policy probes")
}

/// Has these Deployments blocked, and waits for their events.
fn block(server: &Server, names: &[&str]) {
    let earlier = server.events("").len();
    for name in names {
        server.ask(&create(&deployment("shop", name, pod_spec("nginx:1")))).denies("[probes]");
    }
    server.await_events("", earlier + names.len());
}

fn address(server: &Server, route: &str) -> String {
    format!("{}#/{route}", server.urls["dashboard"].split_once('#').unwrap().0)
}

fn signed_in(server: &Server) -> Browser {
    let browser = Browser::start();
    browser.open(&server.urls["dashboard"]);
    browser.sees("h1", "Overview");
    browser
}

#[track_caller]
fn assert_quiet(browser: &Browser) {
    assert_eq!(browser.console(), [""; 0]);
}

#[test]
fn a_login_link_signs_in_once_and_leaves_no_trace() {
    let server = shop();
    let browser = signed_in(&server);
    assert_eq!(browser.url(), address(&server, ""));
    assert_eq!(browser.evaluate("navigation.entries().some((entry) => entry.url.includes('login'))"), false);
    assert_eq!(browser.evaluate("document.cookie"), "");

    browser.click("button", "Sign out");
    browser.sees("h1", "Sign in");
    assert_quiet(&browser);
    browser.open(&server.urls["dashboard"]);
    browser.sees("[role=alert]", "That link did not sign you in");
}

#[test]
fn a_blocked_request_moves_only_its_own_signal_and_a_lost_hub_is_not_green() {
    let good = deployment("shop", "good", good_pod_spec());
    let mut server = enforcing(&[&namespace("shop", json!({})), &good], "--policy probes");
    let browser = signed_in(&server);
    browser.sees(COMPLIANCE, "Compliant");
    browser.sees(EVENTS, "None open");

    block(&server, &["new"]);
    browser.sees(EVENTS, "1 open");
    browser.sees(COMPLIANCE, "Compliant");
    assert_quiet(&browser);

    server.kill();
    browser.sees("[role=alert]", "Not updated since");
    assert_eq!(browser.evaluate("getComputedStyle(document.querySelector('main')).filter"), "grayscale(1)");
}

#[test]
fn the_overview_leads_to_a_remedy_and_a_history() {
    let server = shop();
    let browser = signed_in(&server);
    browser.sees(COMPLIANCE, "Non-compliant");
    browser.sees(COMPLIANCE, "1 of 2 objects failing");
    browser.click("section[aria-label='By app'] a", "shop/bare");
    browser.sees("h1", "Findings");
    browser.click("tbody a", "bare");

    browser.sees("h1", "Deployment bare");
    for part in ["has no readinessProbe", "spec.template.spec.containers[0]", "add one so traffic waits for start-up"] {
        browser.sees("section[aria-label=Results]", part);
    }
    browser.sees("section[aria-label=History]", "no result → fail");
    for tab in ["History", "Exceptions", "Changes"] {
        browser.click("header nav a", tab);
        browser.sees("h1", tab);
    }
    assert_quiet(&browser);
}

#[test]
fn a_shared_link_restores_the_search_and_the_page() {
    let named = |prefix, count| (0..count).map(move |n| deployment("shop", &format!("{prefix}-{n:02}"), pod_spec("a")));
    let stored: Vec<_> = named("web", 52).chain(named("worker", 3)).chain([namespace("shop", json!({}))]).collect();
    let server = enforcing(&stored.iter().collect::<Vec<_>>(), "--policy probes");
    let browser = signed_in(&server);
    browser.press("/");
    browser.sees("#search:focus", "");
    browser.sees(".pager", "1–50 of 55");
    browser.press("web");
    browser.sees(".pager", "1–50 of 52");
    browser.click(".pager a", "Next");
    browser.sees(".pager", "51–52 of 52");

    browser.open(&browser.url());
    browser.sees(ROW, "web-51");
    assert_eq!((browser.count(ROW), browser.evaluate("document.querySelector('#search').value")), (2, "web".into()));
    assert_quiet(&browser);
}

#[test]
fn acknowledging_by_keyboard_changes_only_the_event() {
    let server = shop();
    block(&server, &["first"]);
    let browser = signed_in(&server);
    browser.sees(COMPLIANCE, "1 of 2 objects failing");
    let findings = || server.folder.run("findings --result all -o json").json();
    let before = findings();

    browser.tab_to("header nav a", "Events");
    browser.press(ENTER);
    browser.tab_to("tbody button", "Acknowledge");
    // A refresh that adds a row above must leave the focus on the same event.
    block(&server, &["second"]);
    browser.sees(ROW, "Deployment/second");
    browser.press(ENTER);
    browser.sees("dialog", "Acknowledge the event for Deployment/first");
    browser.press(&format!("seen it{ENTER}"));
    browser.sees("[role=status]", "Acknowledged 1 event");
    browser.sees("tbody tr:only-child:focus-within", "Deployment/second");

    let event = &server.await_events("--state acknowledged", 1)[0];
    assert_eq!([&event["workload"], &event["review"]["note"]], ["Deployment/first", "seen it"]);
    assert_eq!(findings(), before);
    assert_quiet(&browser);
}

#[test]
fn selecting_all_that_match_reaches_past_the_page_but_not_past_the_filter() {
    let server = shop();
    let names: Vec<_> = (0..51).map(|n| format!("batch-{n}")).chain(["other".into()]).collect();
    block(&server, &names.iter().map(String::as_str).collect::<Vec<_>>());
    let browser = signed_in(&server);
    browser.open(&address(&server, "events?search=batch"));
    browser.click("label", "Select this page");
    browser.click("button", "Select all 51 that match");
    browser.click(".selection button", "Approve");
    browser.tab_to("dialog select", "Snooze");
    browser.press(DOWN);
    browser.click("dialog button", "Approve");
    browser.sees("main", "No events match");

    assert_eq!(server.await_events("--state open", 1)[0]["workload"], "Deployment/other");
    assert!(server.events("--state approved").iter().all(|event| event["review"]["snoozed_until"].is_string()));
    assert_quiet(&browser);
}

#[test]
fn deleting_an_event_asks_first_and_is_recorded() {
    let server = shop();
    block(&server, &["new"]);
    let browser = signed_in(&server);
    browser.click("header nav a", "Events");
    browser.click("tbody button", "Delete");
    browser.sees("dialog", "This cannot be undone");
    browser.press(ESCAPE);
    wait_until("the dialog to close", || browser.count("dialog") == 0);
    assert_eq!(server.events("").len(), 1);

    browser.click("tbody button", "Delete");
    browser.click("dialog button", "Delete");
    browser.sees("main", "No open events");
    server.await_events("", 0);
    browser.click("header nav a", "Changes");
    browser.sees(ROW, "deleted");
    assert_quiet(&browser);
}

#[test]
fn a_viewer_is_offered_no_actions_and_is_signed_out_when_revoked() {
    let server = shop();
    block(&server, &["new"]);
    let token = server.folder.run("token create guest --role viewer").exits(0).stdout;
    let browser = Browser::start();
    browser.open(&address(&server, "events"));
    browser.sees("input:focus", "");
    browser.press(&format!("wrong{ENTER}"));
    browser.sees("[role=alert]", "Could not sign in");
    browser.press(&format!("{}{ENTER}", token.trim()));

    browser.sees(ROW, "Deployment/new");
    assert_eq!(browser.count("main button, main [type=checkbox]"), 0);
    browser.click("header nav a", "Preview");
    browser.sees("main", "takes the operator role");
    assert_eq!(browser.count("main button"), 0);

    server.folder.run("token revoke guest").exits(0);
    browser.sees("[role=alert]", "Your session has ended");
}

#[test]
fn hostile_names_and_messages_stay_text() {
    let (name, message) = ("<img src=x onerror=alert(1)>&page=9#", "</td><script>alert(2)</script>");
    let hostile = pod("shop", name, pod_spec("a"));
    let rule = policy("markup", on("Pod"), &format!("violation contains \"{message}\""));
    let server = enforcing(&[&namespace("shop", json!({})), &rule, &hostile], "");
    server.ask(&create(&hostile)).denies("[markup]");
    let browser = signed_in(&server);
    let shows_as_text = |title: &str| {
        [("h1", title), ("main", name), ("main", message)].iter().for_each(|(within, part)| browser.sees(within, part));
        assert_eq!(browser.count("main img, main script"), 0);
    };
    for tab in ["Events", "History", "Findings"] {
        browser.click("header nav a", tab);
        shows_as_text(tab);
    }
    browser.click("tbody a", name);
    shows_as_text(name);
    assert_quiet(&browser);
}

#[test]
fn a_preview_lists_what_enforcing_would_refuse() {
    let stored = stream(&[
        &namespace("shop", json!({})),
        &namespace("lab", json!({"parapet.dev/exempt": "true"})),
        &pod("shop", "loose", pod_spec("nginx:1")),
    ]);
    let server = Server::start_in(Folder::with(&[("stored.yaml", &stored)]), "--policy probes --context stored.yaml");
    let browser = signed_in(&server);
    browser.click("header nav a", "Preview");
    browser.click("label:has(input) .name", "reliability");
    browser.click("button", "Run preview");
    for part in ["loose", "replacement Pods refused"] {
        browser.sees("section[aria-label='By namespace and app']", part);
    }
    browser.open(&browser.url());
    browser.sees("section[aria-label=Exemptions]", "parapet.dev/exempt=true");
    assert_quiet(&browser);
}

#[test]
fn the_theme_follows_the_system_until_it_is_toggled() {
    let server = shop();
    let browser = signed_in(&server);
    let is_dark = || browser.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 128") == true;
    browser.prefer("dark");
    wait_until("the dark theme", is_dark);
    browser.prefer("light");
    wait_until("the light theme", || !is_dark());

    browser.click("#theme", "");
    browser.open(&browser.url());
    browser.sees("h1", "Overview");
    assert!(is_dark());
    assert_quiet(&browser);
}

/// Keeps a download in the page, as `saved`, so that no file lands in the home folder.
const KEEP_DOWNLOADS: &str = "void (window.saved = {}, \
    URL.createObjectURL = (blob) => (blob.text().then((text) => saved.text = text), 'blob:kept'), \
    HTMLAnchorElement.prototype.click = function () { saved.name = this.download; })";

#[test]
fn the_fleet_leads_down_to_a_unit_its_evidence_and_its_findings() {
    let hub = Hub::start("");
    let rule = policy("no-gold", on("ConfigMap"), "violation contains \"has gold\" if input.main.data.gold");
    let entries = json!([{"name": "no-gold", "controls": ["1.1"]}]);
    let pack = document("Pack", "house", json!({"version": "1.0.0", "framework": "House rules", "policies": entries}));
    let binding = document("PolicyBinding", "org", json!({"packs": ["house"], "mode": "enforce"}));
    hub.write_scope("org", "path: acme", &[&rule, &pack, &binding]).run("fleet apply org").exits(0);
    let _agents = [("pay-1", "acme/payments/eu"), ("search-1", "acme/search")].map(|(name, place)| {
        let stored = config_map("shop", &format!("in-{name}"), json!({"gold": "1"})).to_string();
        let flags = format!("{} --context objects.yaml", hub.enrol(name, place));
        Server::start_in(Folder::with(&[("objects.yaml", &stored)]), &flags)
    });
    hub.enrol("absent", "acme/payments/us");
    hub.0.await_list("/findings?pack=house", 2);

    let browser = signed_in(&hub.0);
    browser.tab_to("header nav a", "Fleet");
    browser.press(ENTER);
    browser.sees(".pager", "1–3 of 3");
    browser.sees("section[aria-label=Clusters] tbody tr:first-child", "1, the latest");
    browser.sees("section[aria-label=Clusters] tbody tr:last-child", "the audit has never reported");
    browser.sees("section[aria-label='Guardrail revisions']", "created acme");
    browser.click("section[aria-label=Units] a", "acme");
    browser.click("section[aria-label=Units] a", "acme/payments");
    browser.sees("[aria-current=location]", "payments");
    browser.sees(".pager", "1–2 of 2");

    browser.tab_to("section[aria-label=Evidence] select", "Every policy");
    browser.press(DOWN);
    browser.sees(".heading", "only the results of house");
    browser.tab_to("section[aria-label=Evidence] select", "HTML");
    browser.press(DOWN);
    browser.evaluate(KEEP_DOWNLOADS);
    browser.click("section[aria-label=Evidence] button", "Download");
    let evidence = eventually("the evidence", || browser.evaluate("saved.text").as_str().map(str::to_owned));
    assert_eq!(browser.evaluate("saved.name"), "evidence.csv");
    assert_contains(&evidence, "in-pay-1");
    assert_lacks(&evidence, "search-1");

    browser.click("nav[aria-label='These clusters'] a", "By control");
    browser.sees(ROW, "house/1.1");
    browser.click(".switcher a", "By cluster");
    browser.sees("tbody tr:only-child", "pay-1");
    for tab in ["Overview", "Events", "History", "Exceptions", "Changes", "Findings"] {
        browser.click("header nav a", tab);
        browser.sees("h1", tab);
        browser.sees(".chip", "path: acme/payments");
    }
    browser.sees("tbody tr:only-child", "in-pay-1");
    browser.click(".chip", "path: acme/payments");
    browser.sees(ROW, "in-search-1");
    assert_quiet(&browser);
}
