import pytest

from tests.support import empty


@pytest.fixture(scope="module")
def graph(server):
    """Two users and a tweet. No test here may change them."""
    empty(server)
    server.write(
        """
        CREATE (a:User {id: '42', name: '=1+1'}), (b:User {id: '1290000000000000001'}),
            (a)-[:FOLLOWS {at: datetime('2024-03-04T05:06:07Z')}]->(b),
            (b)-[:POSTED]->(:Tweet {id: '7', text: 'café, "two"\\nlines'})
        """
    )
    return server
