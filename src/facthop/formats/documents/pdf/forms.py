"""Sets the values of a form's fields beside their printed labels."""

from facthop.formats.documents.pdf.geometry import Box, Field, Phrase

# In font sizes.
_OPTION_GAP = 2.0
_LABEL_ABOVE = 1.2
_SIZE = 10.0  # points, of a value with no label


def typed(field: Field, order: int) -> Phrase:
    """The field's value as a phrase in its box. A check box is "yes" or "no"."""
    box = field.box
    size = max(min(_SIZE, box.bottom - box.top), 1)
    text = field.value if field.is_checked is None else ("no", "yes")[field.is_checked]
    right = min(box.right - 1, box.left + 1 + 0.5 * size * len(text))
    baseline = min((box.top + box.bottom) / 2, box.top + 1.2 * size) + 0.3 * size
    return Phrase([], text, box.left + 1, right, baseline, size, order, is_value=True)


def with_values(phrases: list[Phrase], fields: list[Field]) -> list[Phrase]:
    """The phrases with the fields' values among them. A value with no printed label gets its field's name."""
    phrases = list(phrases)
    printed = list(phrases)
    boxes = [field for field in fields if field.is_checked is not None]
    options = {box: label for box in boxes if (label := _option(box, printed, fields))}
    printed = [phrase for phrase in printed if phrase not in options.values()]
    for field in sorted(fields, key=lambda field: field.box.left):
        if field in options:
            _tick(field, options, phrases)
        elif (value := typed(field, len(phrases))).text and not _is_printed(value, field.box, printed):
            _place(value, field, fields, printed, phrases)
    return phrases


def _is_level(box: Box, other: Box | Phrase) -> bool:
    """Whether the other stands beside the box, or beside the first line of a tall one."""
    middle = (other.top + other.bottom) / 2
    return box.top - 3 <= middle <= min(box.bottom + 3, box.top + 3 * _SIZE)


def _is_printed(value: Phrase, box: Box, printed: list[Phrase]) -> bool:
    return any(phrase.text == value.text and box.contains(*phrase.middle) for phrase in printed)


def _option(field: Field, printed: list[Phrase], fields: list[Field]) -> Phrase | None:
    """The words that name a check box: those just after it or, in a row of boxes, just before it."""
    box = field.box
    beside = [phrase for phrase in printed if _is_level(box, phrase) and not phrase.text.endswith((":", "?"))]
    row = sorted(other.box for other in fields if other.is_checked is not None and _is_level(box, other.box))
    after = [p for p in beside if -2 < p.left - box.right < _OPTION_GAP * p.size]
    if any(-2 < p.left - row[-1].right < _OPTION_GAP * p.size for p in beside) or len(row) < 2:
        return min(after, key=lambda phrase: phrase.left, default=None)
    before = [p for p in beside if -2 < box.left - p.right < _OPTION_GAP * p.size]
    return max(before, key=lambda phrase: phrase.right, default=None)


def _tick(field: Field, options: dict[Field, Phrase], phrases: list[Phrase]) -> None:
    """After a question, the ticked options are its answer. Any other option says whether it is ticked."""
    label = options[field]
    row = [option for other, option in options.items() if _is_level(field.box, other.box)]
    start = min(option.left for option in row)
    is_asked = len(row) > 1 and any(p.right <= start and _is_level(field.box, p) for p in phrases if p not in row)
    if not is_asked:
        label.text = f"{label.text.rstrip('.')}: {('no', 'yes')[bool(field.is_checked)]}"
        return
    chosen = next((option for option in row if option.is_value and option is not label), None)
    label.is_value = label.is_value or (bool(field.is_checked) and not chosen)
    if field.is_checked and chosen:
        chosen.text += f", {label.text}"
    if not label.is_value and label in phrases:
        phrases.remove(label)


def _place(value: Phrase, field: Field, fields: list[Field], printed: list[Phrase], phrases: list[Phrase]) -> None:
    box = field.box
    others = [other.box for other in fields if other is not field]
    wall = max((other.right for other in others if _is_level(box, other) and other.right <= box.left + 2), default=0)
    beside = [p for p in printed if _is_level(box, p) and wall - 2 <= p.left < box.left and p.right < box.right]
    above = [
        phrase
        for phrase in printed
        if abs(phrase.left - box.left) < phrase.size
        and -1.2 < (box.top - phrase.bottom) / phrase.size < _LABEL_ABOVE
        and not any(
            _is_level(other, phrase) and other.left > phrase.left and other.bottom <= box.top for other in others
        )
    ]
    is_stacked = any(abs(other.left - box.left) < 3 and _is_next(box, other, printed) for other in others)
    is_in_grid = is_stacked and (bool(beside) or any(_is_level(box, other) for other in others))
    if beside and not (above and not is_stacked and above[-1].text.endswith(":")):
        label = min(beside, key=lambda phrase: (abs(phrase.baseline - value.baseline) > _SIZE, -phrase.right))
        value.baseline, value.size, value.order = label.baseline, label.size, label.order
        value.left = max(value.left, label.right + 1)
        value.right = max(value.right, value.left + 1)
    elif above and not is_in_grid:
        label = max(above, key=lambda phrase: phrase.baseline)
        label.text = f"{label.text.rstrip(': ')}:"
        value.left, value.right = label.right + 1, label.right + 2
        value.baseline, value.size, value.order = label.baseline, label.size, label.order
    elif field.name and not is_in_grid:
        value.text = f"{field.name.rstrip(': ')}: {value.text}"
    phrases.append(value)


def _is_next(box: Box, other: Box, printed: list[Phrase]) -> bool:
    """Whether two boxes lie one above the other with no label between, as in a table of fields."""
    between = Box(box.left, min(box.bottom, other.bottom), box.right, max(box.top, other.top))
    return -3 < between.bottom - between.top < 1.5 * _SIZE and not any(between.contains(*p.middle) for p in printed)
