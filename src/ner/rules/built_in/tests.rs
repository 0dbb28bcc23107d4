use super::*;
use crate::ner::rules::Patterns;
use crate::ner::text::CharText;

/// `marked` has each expected mention between `⟦` and `⟧`.
fn check_with(patterns: &Patterns, marked: &str) {
    let text = marked.replace(['⟦', '⟧'], "");
    let expected: Vec<&str> = marked.split('⟦').skip(1).map(|rest| rest.split('⟧').next().unwrap()).collect();
    let characters = CharText::new(&text);
    assert_eq!(Vec::from_iter(patterns.find(&text).into_iter().map(|(span, _)| characters.slice(span))), expected);
}

fn check(name: &str, marked: &str) {
    check_with(&Patterns::new(&[name.into()], &[]).unwrap(), marked);
}

fn check_broadly(name: &str, marked: &str) {
    let mut patterns = Patterns::default();
    patterns.use_broadly(name, "X");
    check_with(&patterns, marked);
}

#[test]
fn addresses_leave_the_punctuation_around_them() {
    check(
        "email",
        "Ask <⟦ola.berg+x@mail.example.no⟧>, '⟦o'neil@example.com⟧' or ⟦søren@blå.example⟧. Not a@b or @ola.",
    );
    check("email", "请联系⟦li@example.cn⟧谢谢");
    check(
        "url",
        "See ⟦https://example.org/a_(b)?c=1#d⟧, (⟦www.example.com/x⟧). [a](⟦HTTP://example.com:80⟧) or http://.",
    );
    check("url", "见⟦https://example.cn/北京⟧。Awww.nice");
    check("url", "a{b:url(⟦http://a.example/1.png⟧)}c{d:url(⟦http://a.example/(2).png⟧)}⟦http://a.example⟧?");
}

#[test]
fn phone_numbers_are_told_from_dates_and_sums() {
    check("phone", "⟦+47 22 12 34 56⟧, ⟦+44 (0)20 7946 0958⟧, ⟦(713) 555-0142⟧, ⟦1-800-555-0199⟧, ⟦713.555.0142⟧.");
    check("phone", "⟦020 7946 0958⟧ or ⟦01 23 45 67 89⟧ or ⟦+14155550123⟧ or ⟦030/1234567⟧");
    check("phone", "2020-01-02, 01.02.2020 12:00, 01-02-2020, 1 000 000 000, +3.5, 123-45-6789, 713-555-0142-77");
}

#[test]
fn ip_addresses_are_valid_and_whole() {
    check("ip", "⟦192.0.2.1⟧:80, ⟦10.0.0.0⟧/8, ⟦2001:db8::8a2e:370:7334⟧ and ⟦::1⟧; ⟦::ffff:192.0.2.1⟧.");
    check("ip", "256.1.1.1, 1.2.3.4.5, v1.2.3.4, 12:30:45, 00:1A:2B:3C:4D:5E, 1 a::b");
}

#[test]
fn a_wrong_check_digit_is_no_mention() {
    check("iban", "⟦GB82 WEST 1234 5698 7654 32⟧ and ⟦DE89370400440532013000⟧ BIC, ⟦no93 8601 1117 947⟧ is it");
    check("iban", "GB83 WEST 1234 5698 7654 32, DE893704004405320130001, XX89370400440532013000");
    check("card", "⟦4111 1111 1111 1111⟧ 123, ⟦3782-822463-10005⟧, in 2020 ⟦5555555555554444⟧.");
    check("card", "4111 1111 1111 1112, 0.4111111111111111, 41111111111111110000");
}

#[test]
fn dates_are_found_in_figures_and_in_english() {
    check("date", "⟦2024-02-29⟧, ⟦2024-02-29T10:00:00Z⟧, ⟦12/31/99⟧, ⟦31.12.2020⟧, ⟦03-Mar-2020⟧, ⟦2020/1/5⟧.");
    check("date", "⟦3 March 2020⟧; ⟦March 3, 2020⟧; ⟦Sept. 11⟧; ⟦May 2020⟧; the ⟦1st day of\nJUNE, 1999⟧; ⟦4 July⟧.");
    check("date", "2024-13-01, 32/13/2020, 1.2.3, you may 5 times, 5 Marches, March 300");
}

#[test]
fn amounts_keep_their_currency_and_scale() {
    check("money", "⟦$1,200.50⟧, ⟦US$3 million⟧, ⟦€5bn⟧, ⟦£2.5m⟧, ⟦NOK 1 200 000⟧, ⟦₹1,00,000⟧ and ⟦$5⟧.");
    check("money", "⟦1.200,50 €⟧, ⟦40 million euros⟧, ⟦12 USD⟧; in 2020 ⟦$7⟧ 12 times; 5 euroclear, 12 pounds, $x");
}

#[test]
fn a_mention_is_found_through_escapes_dashes_and_wide_or_invisible_characters() {
    check("email", r"?to=⟦a.b%40example.com⟧&c=2 ⟦o&#64;example.com⟧ \n⟦m\_d@example.com⟧ ⟦ola [at] example [dot] no⟧");
    check("email", "⟦o’d@exam\u{ad}ple.com⟧, ⟦m&o\u{200b}@example.com⟧, ⟦ivan@example.xn--p1ai⟧.");
    check(
        "phone",
        "\u{202a}⟦+1\u{a0}(713)\u{a0}555\u{2011}0142⟧\u{202c}, ⟦713–555–0143x11⟧, は⟦０３－５５５５－０１４２⟧です",
    );
    check("phone", "⟦(+47) 22 00 00 00⟧, ⟦0044 7700 900123⟧, ⟦+49 (0) 30 / 23125 123⟧, ⟦06-12-34-56-78⟧");
    check("iban", "⟦DE89 3704 0044\r\n0532 0130 00⟧ by");
    check("card", "⟦4111.1111.1111.1111⟧, ⟦4111 1111\n1111 1111⟧, 20250314093003_add, 2017 2018 2019 2020");
    check("ip", "⟦2001:db8::⟧/32, адрес⟦192.0.2.1⟧не, ⟦fe80::1⟧: rows[::2], a[1::2], b[::1]");
    check("url", "['⟦https://a.example/a%20b⟧','⟦https://my_shop.example/o'b⟧'] `⟦https://a.example/x⟧`");
    check("money", "⟦$5⟧    100");
}

#[test]
fn a_national_id_needs_its_check_digits() {
    let valid = "2 55 08 14 168 025 38|11010519491231002X|RSSMRA85T10A562S|85.07.30-033.28|111.444.777-35|2341 2341 2346|\
        811228-9874|01010750160|44051401359|10000000146|131052-308T|046 454 286|12345678Z|X1234567L|BSN 111222333";
    for number in valid.split('|') {
        check("id", &format!("No. ⟦{number}⟧, A"));
        let at = number.rfind(['1', '2', '3', '4', '5', '6', '7', '8']).unwrap();
        check("id", &format!("{}{}{}", &number[..at], char::from(number.as_bytes()[at] - 1), &number[at + 1..]));
    }
    check("id", "SSN ⟦078-05-1120⟧, ⟦QQ 12 34 56 C⟧, 000-12-3456, 078-05-1120-3");
}

#[test]
fn postcodes_handles_and_secrets_are_told_by_their_form_or_by_the_words_before_them() {
    check(
        "postcode",
        "⟦SW1A 1AA⟧, ⟦K1A 0B1⟧, Austin, TX ⟦78701-1234⟧, ⟦00-950⟧ Warszawa, zip: ⟦90210⟧, ID 12345, 75001",
    );
    check("username", "⟦@ola_b⟧. (⟦@k.dahl⟧) ola@example.com @10.30 Username: ⟦o.berg⟧, login: ola@example.com");
    let token = ["gh", "p_", &"a1B2".repeat(9)].concat();
    check(
        "secret",
        &format!("⟦{token}⟧, DB_PASSWORD=⟦hunter2!⟧. {{\"api_key\": \"⟦a b c⟧\"}} pg://u:⟦pw1⟧@h risk-free"),
    );
    check("secret", "password: \" ⟦a b c⟧ \"");
}

#[test]
fn the_broad_patterns_take_what_may_be_personal() {
    check_broadly(
        "address",
        "⟦12 Old Mill Rd⟧, ⟦Apt. 4B⟧; ⟦Hauptstraße 5a⟧; ⟦7 rue de la Paix⟧; ⟦Calle Mayor, 3⟧; 12 big dogs",
    );
    check_broadly("date", "am ⟦3. März 2020⟧, ⟦3 de marzo de 2020⟧, ⟦2020年3月3日⟧, in ⟦1998⟧, 12 marathons");
    check_broadly("secret", "I tried ⟦k)9Tq_2+Lm⟧, for US$2.5bn.");
    check_broadly("per", "⟦M.Ö.⟧ left the U.S. at 9 A.M.");
    check_broadly("url", "⟦example.com⟧, ⟦t.me/ola⟧, setup.py, done.it was");
    check_broadly(
        "secret",
        "My password is ⟦swordfish⟧. The password is wrong, password reset, PIN ⟦4821⟧, pw ⟦Xy7!abc⟧.",
    );
    check_broadly(
        "per",
        "Dear ⟦Blessing⟧,\nHi Team,\nask Mr. ⟦O. Dahl⟧; my name is ⟦ola⟧ and so. Regards,\n⟦Kari Moen⟧",
    );
    check_broadly(
        "number",
        "⟦AC-88213⟧, ⟦22 00 00 00⟧, ⟦36110/97⟧, ⟦X7KQ2M⟧; $1500, 12:30, 19.99, 2020, 150, COVID-19",
    );
}

#[test]
fn any_text_gives_spans_inside_it() {
    let mut patterns = Patterns::default();
    exact::DEFINITIONS.iter().chain(&broad::DEFINITIONS).for_each(|it| patterns.use_broadly(it.name, "X"));
    let parts =
        r"1|20|555|4111|a|Ola|é|ﬁ|１|北| |  |.|-|/|:|@|%20|%C3%A9|&#64;|\n|www.|.com|http://|password |March|Street";
    let parts = Vec::from_iter(parts.split('|').chain(["\n", "\u{200b}", "\u{301}"]));
    let mut random = fastrand::Rng::with_seed(0);
    for _ in 0..3000 {
        let text: String = (0..random.usize(..40)).map(|_| parts[random.usize(..parts.len())]).collect();
        let length = text.chars().count() as u32;
        assert!(patterns.find(&text).iter().all(|(span, _)| span.start < span.end && span.end <= length), "{text:?}");
    }
}
