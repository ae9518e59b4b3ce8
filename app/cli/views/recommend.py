from app.cli.commands import view
from app.cli.views.rank import print_ranked
from workers.operations.recommend import recommendations

view(recommendations)(print_ranked)
