from app.cli.commands import view
from app.cli.ranked_lists import print_ranked
from workers.operations.rank import rank

view(rank)(print_ranked)
