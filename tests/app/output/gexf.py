"""The rules of the GEXF 1.3 schema, for the elements that we write."""

import re
from xml.etree import ElementTree

NAMESPACE = "{http://gexf.net/1.3}"
TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z"
DOUBLE = r"-?\d+(\.\d+)?([eE][+-]?\d+)?"
VALUES = {"string": "(?s).*", "long": r"-?\d+", "double": DOUBLE, "boolean": "true|false"}
TEXT, PERIOD = VALUES["string"], {"start": TIME, "end": TIME}
# Each element's children in order, its required attributes and its optional ones.
RULES = {
    "gexf": ("graph ", {"version": r"1\.3"}, {}),
    "graph": (
        "(attributes )*nodes edges ",
        {},
        {"defaultedgetype": "(un)?directed", "mode": "static|dynamic", "timeformat": "date(Time)?"},
    ),
    "attributes": ("(attribute )*", {"class": "node|edge"}, {"mode": "static|dynamic"}),
    "attribute": ("", {"id": TEXT, "title": TEXT, "type": "|".join(VALUES)}, {}),
    "nodes": ("(node )*", {}, {}),
    "node": ("(attvalues )?", {"id": TEXT}, {"label": TEXT, **PERIOD}),
    "edges": ("(edge )*", {}, {}),
    "edge": (
        "(attvalues )?",
        {"source": TEXT, "target": TEXT},
        {"id": TEXT, "weight": DOUBLE, "kind": TEXT, **PERIOD},
    ),
    "attvalues": ("(attvalue )*", {}, {}),
    "attvalue": ("", {"for": TEXT, "value": TEXT}, {}),
}


def checked(path):
    """Check a file, and return its edges' own XML attributes."""
    root = ElementTree.parse(path).getroot()
    for element in root.iter():
        assert element.tag.startswith(NAMESPACE)
        element.tag = element.tag.removeprefix(NAMESPACE)
    for element in root.iter():
        children, required, optional = RULES[element.tag]
        assert re.fullmatch(children, "".join(f"{child.tag} " for child in element))
        assert required.keys() <= element.attrib.keys()
        for name, value in element.items():
            assert re.fullmatch((required | optional)[name], value), (name, value)

    # What the format asks beyond its grammar.
    for kind in ("node", "edge"):
        types = {a.get("id"): a.get("type") for a in root.iterfind(f".//*[@class='{kind}']/*")}
        for value in root.iterfind(f".//{kind}//attvalue"):
            assert re.fullmatch(VALUES[types[value.get("for")]], value.get("value"))
        ids = [element.get("id") for element in root.iter(kind)]
        assert len(ids) == len(set(ids))
    nodes = {node.get("id"): node for node in root.iter("node")}
    edges = [edge.attrib for edge in root.iter("edge")]
    for edge in edges:
        assert "start" not in edge or root[0].get("mode") == "dynamic"
        for node in (nodes[edge["source"]], nodes[edge["target"]]):
            assert node.get("start", "")[:19] <= edge.get("start", "")[:19]
            assert node.get("end", "~")[:19] >= edge.get("end", "~")[:19]
    return edges
