"""Generated captions in the wires' styles, for the errors that a corpus has too few places for.

Each comes with a generated paragraph, which is put before a real story.
"""

from dataclasses import replace

from planted_errors import Planted

EACH = 100
NAMES = (
    *("Ngozi Adeyemi", "Tomás Ó Briain", "Li Wei", "Priya Raghunathan", "Hassan al-Mansour"),
    *("Annika van der Berg", "José Núñez", "Kim Min-jun", "Sarah Green", "Mark Hunter"),
    *("Oleksandr Hrytsenko", "Mele Tuiasosopo", "Fiona MacLeod", "DeShawn O'Neal", "Ayşe Yılmaz"),
)
POSTS = (
    *("Mayor", "Sen.", "Gov.", "Rep.", "Police Chief", "Fire Chief", "Sheriff", "Judge", "Capt."),
    *("Foreign Minister", "Finance Minister", "Prime Minister", "Deputy Mayor", "Councillor"),
    *("Chief Executive", "Bishop", "Sgt.", "Superintendent", "Treasurer", "Ambassador", "Coach"),
)
COUNTS = (
    ("About {} people marched through the city centre.", "Some {} protesters march in the city."),
    ("The fire destroyed {} homes.", "Crews damp down ruins. The blaze destroyed {} houses."),
    ("The bridge cost ${} million to build.", "Cars cross the ${} million bridge."),
    ("The plant will shed {} jobs by spring.", "Workers leave the plant, where {} jobs will go."),
    ("At least {} people were killed in the quake.", "Rescuers dig after a quake killed {}."),
    ("The ferry carries {} passengers.", "The {}-passenger ferry leaves the quay."),
    ("Fares rose by {} percent in a year.", "Commuters queue. Fares are up {}% in a year."),
    ("Officers arrested {} demonstrators.", "Police line a street, where {} people were arrested."),
    ("The new line is {}km long.", "A train runs on the new {}-kilometre line."),
    ("The school has {} pupils.", "Children play at the school, which has {} students."),
)
TITLED = (
    ("{post} {name} opened the hall.", "{post} {name} speaks at the hall. (AP Photo/Ana Reyes)"),
    ("{name}, the {lower}, opened the hall.", "{post} {name} speaks at the hall."),
    ("The {lower}, {name}, opened the hall.", "{name}, the {lower}, at the hall. Photograph: PA"),
    ("{post} {name} opened the hall.", "LEEDS, ENGLAND - MAY 05: {post} {name} (L) arrives."),
)
AGED = (
    ("{name}, {age}, has fished here for years.", "{name}, {age}, mends a net."),
    ("The nets belong to {age}-year-old {name}.", "{name}, {age}, left, mends a net."),
    ("{name} ({age}) has fished here for years.", "The {age}-year-old {name} mends a net."),
    ("{name}, a {age}-year-old skipper, is selling up.", "{name}, aged {age}, mends a net."),
    ("{name} is selling up. The {age}-year-old blames quotas.", "Skipper {name}, {age}, at sea."),
    ("{name}, who turned {age} in May, is selling up.", "{name}, {age}, of Oban, mends a net."),
)
ORDERED = (
    "{a}, left, and {b} cut a ribbon.",
    "{a} (L) shakes hands with {b} (R) at the hall.",
    "From left, {a}, {c} and {b} cut a ribbon.",
    "(L-R) {a} and {b} attend the opening.",
    "{b}, right, listens as {a} speaks.",
    "{a} and {b}, left to right, at the hall.",
)


def generated(samples, rng):
    """Each one's kind, the sound caption, and the same with a mistake."""
    for _ in range(EACH):
        for make in (_title, _age, _number, _order):
            story, sound, wrong, words, people = make(rng)
            real = rng.choice(samples)
            base = replace(real, paragraphs=(story, *real.paragraphs), people=people, date=None)
            planted = Planted(replace(base, caption=wrong), words or wrong)
            yield make.__name__[1:], replace(base, caption=sound), planted


def _title(rng):
    (story, caption), name = rng.choice(TITLED), rng.choice(NAMES)
    posts = [post for post in POSTS if "{lower}" not in story + caption or "." not in post]
    right, wrong = ({"post": p, "lower": p.lower(), "name": name} for p in rng.sample(posts, 2))
    return story.format(**right), caption.format(**right), caption.format(**wrong), None, None


def _age(rng):
    (story, caption), name, age = rng.choice(AGED), rng.choice(NAMES), rng.randrange(18, 90)
    wrong = age + rng.choice([-10, -1, 1, 2])
    texts = (
        t.format(name=name, age=n) for t, n in ((story, age), (caption, age), (caption, wrong))
    )
    return *texts, str(wrong), None


def _number(rng):
    (story, caption), right = rng.choice(COUNTS), rng.randrange(13, 400)
    wrong = rng.choice([right * 2, right * 10, right // 2, round(right * 1.3)])
    return story.format(right), caption.format(right), caption.format(wrong), str(wrong), None


def _order(rng):
    caption, (a, b, c) = rng.choice(ORDERED), rng.sample(NAMES, 3)
    people = "L-R: " + "; ".join([a, c, b] if "{c}" in caption else [a, b])
    story = f"{a} said that {b} and {c} had helped."
    return story, caption.format(a=a, b=b, c=c), caption.format(a=b, b=a, c=c), None, people
