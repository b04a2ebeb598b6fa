"""A small Django site with the middleware of a new project. It keeps its data in the working directory."""

import secrets

import django
from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application

TEMPLATES = {
    "page.html": "{% if user.is_authenticated %}Hello, {{ user }}{% endif %} {{ request.get_full_path }}",
    "form.html": "<form method=post>{% csrf_token %}</form>{% for note in messages %}{{ note }}{% endfor %}",
}

settings.configure(
    SECRET_KEY=secrets.token_hex(),
    ALLOWED_HOSTS=["site.test"],
    ROOT_URLCONF="django_site.urls",
    STATIC_URL="/static/",
    LOGIN_REDIRECT_URL="/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "site.db"}},
    INSTALLED_APPS=[f"django.contrib.{name}" for name in
                    ["admin", "auth", "contenttypes", "sessions", "messages", "staticfiles"]],
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
        "django.middleware.clickjacking.XFrameOptionsMiddleware",
    ],
    TEMPLATES=[{
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "OPTIONS": {
            "loaders": [("django.template.loaders.locmem.Loader", TEMPLATES),
                        "django.template.loaders.app_directories.Loader"],
            "context_processors": ["django.template.context_processors.request",
                                   "django.contrib.auth.context_processors.auth",
                                   "django.contrib.messages.context_processors.messages"],
        },
    }],
)
django.setup()
call_command("migrate", verbosity=0)
for name in ["alice", "bob"]:
    django.contrib.auth.get_user_model().objects.create_superuser(name, password=f"{name}-password")

application = get_wsgi_application()
