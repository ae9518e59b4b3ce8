from app.cli.commands import view
from app.cli.ranked_lists import print_ranked
from workers.operations.recommend import recommendations

view(recommendations)(print_ranked)
