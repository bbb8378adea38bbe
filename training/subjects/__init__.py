"""What made-up tables are about.

Things come in families, such as a household or a line of products. A subject says what a family
shares, what tells its members apart, and how two records of one member differ. Each is a function
that draws a table's habits, and returns a function for a family. That returns one for a member,
which returns one for a record.
"""

from .goods import products, works
from .others import anything, events, headings, measurements, payments, words
from .parties import addresses, organisations, people

# With how often each is drawn.
SUBJECTS = {
    people: 14,
    addresses: 2,
    organisations: 8,
    products: 9,
    works: 8,
    headings: 6,
    words: 3,
    payments: 2,
    events: 1,
    measurements: 3,
    anything: 6,
}
